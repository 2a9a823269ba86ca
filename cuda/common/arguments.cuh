// Vectorized loads of a kernel's arguments.
#pragma once
#include "abi/harness.h"
#include "common/qualifiers.cuh"

template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack {
    T at[N];
};

// Loads elements `index..index + N` of `count`. Indices past the end repeat the last element.
template <class T, int N> INLINE Pack<T, N> load_arguments(const ArgumentSource& source, u32 index, u32 count) {
    if (source.data) return *(const Pack<T, N>*)((const T*)source.data + index);
    Pack<T, N> pack;
    UNROLL for (int k = 0; k < N; k++) pack.at[k] = T(source.first) + T(source.step) * T(min(index + k, count - 1));
    return pack;
}
