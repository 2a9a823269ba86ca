// Reinterprets a value as another type, truncating or zero-extending it.
#ifndef ULPSCOPE_CAST
#define ULPSCOPE_CAST
template <class To, class From> __device__ __forceinline__ To ulpscope_cast(From from) {
    To to = {};
    memcpy((void*)&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
    return to;
}
#endif
