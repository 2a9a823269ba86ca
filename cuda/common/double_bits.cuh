// Access to the fields of an f64.
#pragma once
#include "abi/types.h"
#include "common/qualifiers.cuh"

INLINE u64 bits_of(double v) { return (u64)__double_as_longlong(v); }
INLINE double double_of(u64 bits) { return __longlong_as_double((i64)bits); }
INLINE double power_of_two(int e) { return __hiloint2double((e + 1023) << 20, 0); }
INLINE int exponent_of(double v) { return ((__double2hiint(v) >> 20) & 0x7ff) - 1023; }
INLINE bool is_negative(double v) { return __double2hiint(v) < 0; }
INLINE bool is_finite(double v) { return exponent_of(v) != 1024; }
#define INF double_of(0x7ff0000000000000ull)
#define QUIET_NAN double_of(0x7ff8000000000000ull)
