"""Times whole commands of the `ulpscope` on the PATH, cold and then warm, and prints a Markdown table."""

import random
import shutil
import tempfile
from pathlib import Path

from runner import has_gpu, run_command

PUBLISHED = Path(__file__).resolve().parent.parent / "reports/h100"
COMMANDS = """
list
doctor
eval tanh 0.3
show erf
export core --paths precise --out kernels.json
compare --ops exp,log --out small
compare --ops exp --kernel 'mine=cuda:exp2f(x*1.442695f)'
compare --ops exp --dtype bf16 --paths k --kernel 'k=cuda:__expf(x)' --max-ulp 1
compare --ops exp --paths precise --inputs all --no-timing
compare --ops exp --paths precise --samples 2^22 --reference mpfr --no-timing
compare --ops core

compare --ops all
compare --define 's=log(1+exp(x))'
compare --ops asinh --range 1..1.001
compare --ops asinh --inputs numbers.txt
compare --ops atan2 --samples 1e9 --no-timing
compare --ops atan2 --samples 1e10 --no-timing
diff --ops tan --paths precise,fast
generate log2 --range 0.5..8 --max-ulp 1.5
generate --define 'f=exp(x)*cos(x)' f --range -1..1 --max-ulp 2
report small
report published
check published --against cuda
diff published published
"""
# On a CPU these take from minutes to hours.
GPU_ONLY_OPTIONS = ("--ops all", "--samples 1e")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        directory, generator = Path(name), random.Random(0)
        # Line by line, since a child's peak memory starts at its parent's.
        with (directory / "numbers.txt").open("w") as numbers:
            numbers.writelines(f"{generator.gauss(0, 9)}\n" for _ in range(10**6))
        (directory / "published").mkdir()
        shutil.copy(next(PUBLISHED.glob("results.json*")), directory / "published")
        print("| command | cold s | warm s | host MiB |\n| :-- | --: | --: | --: |")
        omitted_options = () if has_gpu() else GPU_ONLY_OPTIONS
        for command in COMMANDS.strip().splitlines():
            if any(option in command for option in omitted_options):
                print(f"| `{command}` | needs a GPU | | |")
                continue
            cold, warm = run_command(command, directory, is_cold=True), run_command(command, directory)
            cells = f"{cold.seconds:.2f} | {warm.seconds:.2f} | {warm.memory_mib}"
            cells = "cannot run here | |" if cold.status > 1 else cells
            print(f"| `{command}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
