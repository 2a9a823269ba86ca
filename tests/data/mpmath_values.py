"""Writes mpmath-values.csv: the special functions to 50 digits, at f64 inputs on each side of each change of method."""

from collections.abc import Callable
from pathlib import Path

from mpmath import mp, mpf

# Enough for 1 - x with a subnormal x, and for reducing the largest angle.
mp.dps = 400


def compute_erfcinv(x: mpf) -> mpf:
    if x > 1e-3:
        return mp.erfinv(1 - x)
    return mp.findroot(lambda y: mp.log(mp.erfc(y) / x), mp.sqrt(-mp.log(x)))


def compute_erfcx(x: mpf) -> mpf:
    return mp.exp(x * x) * mp.erfc(x) if x < 100 else mp.hyperu(0.5, 0.5, x * x) / mp.sqrt(mp.pi)


PROBABILITIES = [5e-324, 1e-300, 1e-40, 1e-9, 0.01, 0.25, 0.5 - 2**-54, 0.5 + 2**-53, 0.75, 0.999, 1 - 2**-53]
BESSEL_INPUTS = [1e-20, 0.2, 0.8935769662791675, 2.404825557695773, 3.8317059702075125, 25.0, 41.0, 100.0, 600.0]
GAMMA_INPUTS = [1e-20, -1e-20, -0.5, 1.4616321449683622, 2.5, 15.9, 170.5, -2.4570247382208006, -15.5, -170.5]
FUNCTIONS: dict[str, tuple[Callable[[mpf], mpf], list[float]]] = {
    "erfinv": (mp.erfinv, [*PROBABILITIES, -0.3, -0.9]),
    "erfcinv": (compute_erfcinv, [*PROBABILITIES, 1.25, 1.75, 2 - 2**-52]),
    "erfcx": (compute_erfcx, [-26.0, -3.0, -1e-20, 1e-20, 0.5, 3.0, 11.0, 12.0, 19.0, 20.0, 40.0, 1e10, 1e308]),
    "normcdf": (mp.ncdf, [-38.0, -5.0, -1e-20, 0.5, 8.0]),
    "normcdfinv": (lambda x: -mp.sqrt(2) * compute_erfcinv(2 * x), PROBABILITIES),
    "j0": (lambda x: mp.besselj(0, x), [*BESSEL_INPUTS, -7.0, 1e300]),
    "j1": (lambda x: mp.besselj(1, x), [*BESSEL_INPUTS, -7.0, 1e300]),
    "y0": (lambda x: mp.bessely(0, x), [*BESSEL_INPUTS, 1e300]),
    "y1": (lambda x: mp.bessely(1, x), [*BESSEL_INPUTS, 1e300]),
    "i0": (lambda x: mp.besseli(0, x), [*BESSEL_INPUTS, -7.0, 127.0, 128.0, 383.0, 384.0, 1e6]),
    "i1": (lambda x: mp.besseli(1, x), [*BESSEL_INPUTS, -7.0, 127.0, 128.0, 383.0, 384.0, -1e6]),
    "rcbrt": (lambda x: mp.sign(x) / mp.cbrt(abs(x)), [5e-324, -3.0, 1e300]),
    "digamma": (mp.digamma, [*GAMMA_INPUTS, 1e300]),
    "trigamma": (lambda x: mp.psi(1, x), [*GAMMA_INPUTS, 1e300]),
    "logit": (lambda x: mp.log(x / (1 - x)), PROBABILITIES),
    "sinc": (mp.sincpi, [1e-20, -0.1, 0.5, 1 + 2**-52, -2.5, 1e15 + 0.25]),
}

lines = [
    f"{name},{x.hex()},{mp.nstr(function(mpf(x)), 50)}\n"
    for name, (function, inputs) in FUNCTIONS.items()
    for x in inputs
]
Path(__file__).with_name("mpmath-values.csv").write_text("op,x,value\n" + "".join(lines))
