// The scalar types of the ABI.
//
// build.rs translates the other headers of this directory to Rust, so they hold only comments, `constexpr` constants,
// unnamed enums and plain structs with no implicit padding. A pointer becomes a u64, and an Index constant a usize.
#pragma once

typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;
typedef u32 Index;
