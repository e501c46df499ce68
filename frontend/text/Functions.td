// Functions that parse to other ops, for the reference. See Spellings.td.

def Tile_ArgmaxSpelling : Tile_Spelling<"argmax"> {
  let summary = "Where the largest element is; `argmin` finds the smallest";
  let description = [{
    Of equal elements the first counts, and a NaN wins over any number in both, as in
    PyTorch. The result is `i64`, and keeps the axis as `reduce` does. With no `along`,
    it is a scalar that counts in row-major order. Of no elements it is the largest `i64`.

    ```mlir
    %column = argmax %v along 1
    %flat   = argmin(%v)
    ```
  }];
}

def Tile_UnpackSpelling : Tile_Spelling<"unpack"> {
  let summary = "The small integers that are packed into each element";
  let description = [{
    Each element is cut into fields of so many bits. They follow one another along the
    axis, by default the last, with the lowest bits first. The result has the operand's
    element type. With `signed`, each field is in two's complement, and the type is signed.

    ```mlir
    %words   = load %counts[0] : tile<16 x i32>
    %nibbles = unpack(%words, 4)                  // tile<128 x i32>, from 0 to 15
    %crumbs  = unpack(%words, 2 along 0 signed)   // tile<256 x i32>, from -2 to 1
    ```
  }];
}

def Tile_RandomSpelling : Tile_Spelling<"random_uniform"> {
  let summary = "A random number for each position, and its relatives";
  let description = [{
    The result depends only on the operands, which are integers, and never on the
    config or the device. So a backward pass can make the same numbers again.

    | Function | Result |
    |---|---|
    | `random_bits(seed, position)` | Any `i32` |
    | `random_uniform(seed, position)` | An `f32` in [0, 1), a multiple of 2^-24 |
    | `random_normal(seed, position)` | An `f32` of mean 0 and variance 1, to the accuracy of `log` and `sinpi` |
    | `random_integers(seed, position, low, high)` | An `i64` in [low, high), or `low` if that is empty |

    One more operand picks a stream, which is 0 by default. Numbers from one seed,
    stream and position are related, so give each use its own stream.

    The generator is Philox4x32-10. Its key is the seed, its counter is
    `position / 4` and the stream, and `random_bits` is word `position % 4` of its result.

    ```mlir
    %keep = random_uniform(42, %rows * D + %columns) >= 0.1
    ```
  }];
}
