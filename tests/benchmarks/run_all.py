"""Every benchmark but that of word error rates, which needs recognisers."""

import bench_alignment
import bench_datadir
import bench_duplicates
import bench_import
import bench_interfaces
import bench_readings
import bench_recipe
import bench_report
import bench_retime
import bench_scale
import bench_segmenting
import bench_spoken_forms
import bench_text
import bench_trim
import bench_vad
import bench_word_loss
from harness import run_benchmarks

if __name__ == "__main__":
    run_benchmarks(
        bench_recipe.run,
        bench_interfaces.run,
        bench_text.run,
        bench_spoken_forms.run,
        bench_vad.run,
        bench_word_loss.run,
        bench_trim.run,
        bench_alignment.run,
        bench_readings.run,
        bench_segmenting.run,
        bench_retime.run,
        bench_datadir.run,
        bench_import.run,
        bench_report.run,
        bench_duplicates.run,
        bench_scale.run,
    )
