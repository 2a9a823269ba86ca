"""Measures each speed goal through whole commands, and prints a Markdown table and the phases of the slow commands.

Arguments select the goals whose name contains one of them. With no GPU, the same commands run on fewer inputs.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from runner import Outcome, format_phases, has_gpu, run_command

# The catalog of version 0.2.0.
OPS = (
    "core,exp2,exp10,expm1,log2,log10,log1p,tan,asin,acos,atan,sinpi,cospi,atan2,sinh,cosh,asinh,acosh,atanh,cbrt,hypot,"
    "pow,powi,erf,erfc,tgamma,lgamma,abs,floor,ceil,trunc,round,rint,fmod,fma,absi,sigmoid,silu,gelu,gelu_tanh,softplus,"
    "logsigmoid"
)
DISTINCT_PATHS = "precise,precise+ftz,fast,generated"
SIX_PATHS = "precise,fast,fastmath,libdevice,libdevice-fast,generated"
# They need no refinement, one level of it, and both levels.
FORMULAS = ("50*tanh(x/50)", "sigmoid(x)*(1-sigmoid(x))", "log(exp(x)+exp(y))")


class Benchmarks:
    def __init__(self, directory: Path) -> None:
        self.directory, self.is_gpu = directory, has_gpu()
        self.phase_tables: list[str] = []

    def run_compare(self, options: str, is_cold: bool = False, emulator_samples: str = "2^22") -> Outcome:
        samples = "" if self.is_gpu or "--samples" in options else f"--samples {emulator_samples}"
        directory = Path(tempfile.mkdtemp(dir=self.directory)) if is_cold else self.directory
        return run_command(f"compare {options} {samples} --json --out run", directory)

    def measure_sweeps(self, options: str, run_count: int = 2) -> str:
        """The `sweep_seconds` of each op in the last run. The first fills the cache."""
        rows = [self.run_compare(f"{options} --no-timing").read_rows() for _ in range(run_count)][-1]
        return ", ".join({row["op"]: f"{row['op']} {1e3 * row['sweep_seconds']:.0f} ms" for row in rows}.values())

    def measure_rate(self, options: str) -> str:
        row = self.run_compare(f"{options} --no-timing").read_rows()[0]
        return f"{row['inputs'] / row['sweep_seconds']:.2g} inputs/s"

    def record_phases(self, title: str, outcome: Outcome) -> str:
        if outcome.status != 0:
            raise RuntimeError(f"ulpscope exited with status {outcome.status}: {outcome.stderr.strip()[-300:]}")
        self.phase_tables.append(f"`{title}`\n\n{format_phases(outcome)}")
        return f"{outcome.seconds:.2f} s"

    def measure_cold_commands(self, *all_options: str) -> str:
        return ", ".join(self.record_phases(options, self.run_compare(options, True)) for options in all_options)

    def measure_catalog(self) -> str:
        cold, warm = (self.run_compare(f"--ops {OPS}", emulator_samples="2^16") for _ in range(2))
        return f"{self.record_phases('the 51 ops, warm', warm)} ({cold.seconds:.1f} s partly cold)"

    def measure_show(self) -> str:
        return self.record_phases(
            "show", run_command(f"show {OPS.replace(',absi', '')} --dtype f32,f64", self.directory)
        )

    def measure_dump(self) -> str:
        options = "--ops exp --samples 2^22 --no-timing --dump values.parquet"
        return self.record_phases(options, self.run_compare(options))

    def measure_scaling(self) -> str:
        counts = (10**9, 10**9, 10**10) if self.is_gpu else (10**6, 10**6, 10**7)
        _, small, large = (self.run_compare(f"--ops atan2 --no-timing --samples {count}") for count in counts)
        ratio = large.read_rows()[0]["sweep_seconds"] / small.read_rows()[0]["sweep_seconds"]
        return f"{ratio:.1f} times, {small.memory_mib} to {large.memory_mib} MiB"

    def list_goals(self) -> list[tuple[str, str, Callable[[], str]]]:
        """The name of each, its goal on an sm_90 GPU, and the function that measures it."""
        sweep, cold = self.measure_sweeps, self.measure_cold_commands
        several_arguments = f"--ops div,atan2,hypot,pow,powi,fmod,fma --paths {SIX_PATHS}"
        return [
            ("four distinct kernels", "28, 38, 80 ms", partial(sweep, f"--ops exp,log,sin --paths {DISTINCT_PATHS}")),
            ("one kernel", "15, 18, 35 ms", partial(sweep, "--ops exp,log,sin --paths precise")),
            ("several arguments, six paths", "300 ms", partial(sweep, several_arguments, 1)),
            ("random bits, four paths", "120 ms", partial(sweep, "--ops exp --inputs bits")),
            ("f64 sin", "1e10", partial(self.measure_rate, "--ops sin --dtype f64 --paths precise --inputs bits")),
            ("a new kernel, cold", "1.0 s", partial(cold, "--ops exp --kernel 'mine=cuda:exp2f(x*1.442695f)'")),
            ("a new formula, cold", "2 s", partial(cold, *(f"--define 'f={formula}'" for formula in FORMULAS))),
            ("the 51 ops, warm", "4 s", self.measure_catalog),
            ("show, 400 kernels, cold", "", self.measure_show),
            ("dump, 2^22 inputs", "", self.measure_dump),
            ("scaling, ten times the inputs", "10 times, in no more memory", self.measure_scaling),
        ]


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        benchmarks, status = Benchmarks(Path(directory)), 0
        print(f"| work | {'GPU' if benchmarks.is_gpu else 'emulator'} | goal on a GPU |\n| :-- | :-- | :-- |")
        for name, goal, measure in benchmarks.list_goals():
            if len(sys.argv) > 1 and not any(word in name for word in sys.argv[1:]):
                continue
            try:
                result = measure()
            except RuntimeError as error:
                result, status = " ".join(str(error).split()), 1
            print(f"| {name} | {result} | {goal} |", flush=True)
        print("", *benchmarks.phase_tables, sep="\n\n")
    sys.exit(status)


if __name__ == "__main__":
    main()
