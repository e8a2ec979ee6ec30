"""The parts of trim_silence that depend on the stage and job mechanism."""
