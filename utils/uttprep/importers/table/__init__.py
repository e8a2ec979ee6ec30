"""What all table formats share: column roles, time cells and audio paths."""
