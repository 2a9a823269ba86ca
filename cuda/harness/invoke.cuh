// Helpers for the call of a function in a user's file.
#ifndef ULPSCOPE_INVOKE
#define ULPSCOPE_INVOKE

// Returns `value`. A call with a parameter pack as `Empty` is a dependent expression.
template <class... Empty, class Value> __device__ __forceinline__ Value ulpscope_forward(Value value) { return value; }

// Converts a result to the dtype.
template <class To, class From> __device__ __forceinline__ auto ulpscope_convert(From from, int) -> decltype(To(from)) {
    return To(from);
}
// The 16-bit classes of libraries convert to several types, which makes the direct conversion ambiguous.
template <class To, class From> __device__ __forceinline__ To ulpscope_convert(From from, long) {
    return To(static_cast<float>(from));
}
#endif
