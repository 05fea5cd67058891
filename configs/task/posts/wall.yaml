# The world of the maze and of golf: a wall of posts, with a gap at the top.
world:
  curtain: null
  posts:
    - [4, 0.2, 0.2]
    - [4, 0.55, 0.2]
    - [4, 0.9, 0.2]
    - [4, 1.25, 0.2]
    - [4, 1.6, 0.2]
    - [4, 1.95, 0.2]
    - [4, 2.3, 0.2]
    - [4, 2.65, 0.2]
    - [4, 3.0, 0.2]
    - [4, 3.35, 0.2]
    - [4, 3.7, 0.2]
