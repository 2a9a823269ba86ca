// The order of worst cases: the higher rank wins, and on a tie the lower input.
#pragma once
#include "abi/accuracy.h"
#include "common/qualifiers.cuh"

INLINE bool outranks(const WorstCase& a, const WorstCase& b) {
    if (a.rank != b.rank) return a.rank > b.rank;
    for (int k = 0; k < 2; k++)
        if (a.args[k] != b.args[k]) return a.args[k] < b.args[k];
    return a.args[2] < b.args[2];
}
