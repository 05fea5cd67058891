import jax

from experiments.execution.user_files import UserFiles


def test_a_compilation_cache_behind_a_symbolic_link_is_not_among_the_users_files(tmp_path):
    (tmp_path / "scratch").mkdir()
    (tmp_path / "cache").symlink_to(tmp_path / "scratch")
    user_files, previous = UserFiles([tmp_path]), jax.config.jax_compilation_cache_dir
    jax.config.update("jax_compilation_cache_dir", str(tmp_path / "cache"))
    try:
        for path in (tmp_path / "cache/entry", tmp_path / "weights"):
            path.write_text("content")
            user_files._observe(path, is_module=False, is_write=False)
    finally:
        jax.config.update("jax_compilation_cache_dir", previous)
    assert list(user_files.digests) == [tmp_path / "weights"]
