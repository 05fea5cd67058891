# Outside the courtyard: enough readings to show a velocity.
raw_readings:
  history: 3
