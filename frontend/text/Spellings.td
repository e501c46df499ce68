// Spellings that parse to other ops, and so never appear in the IR. These records
// exist only for the dialect's reference.

include "dialect/tile/TileOps.td"

class Tile_Spelling<string mnemonic> : Tile_Op<mnemonic>;

def Tile_LetSpelling : Tile_Spelling<"let"> {
  let summary = "Names an expression";
  let description = [{
    A type after `:` gives numbers their element type, and broadcasts. The word
    `let` may be left out. A bare name stands for a size, and can be an extent.

    ```mlir
    HALF  = D / 2
    %row  = program_id(0) * ROWS
    %zero = let 0.0 : tile<ROWS x HALF x f32>
    ```
  }];
}

def Tile_ForSpelling : Tile_Spelling<"for"> {
  let summary = "A counted loop (`scf.for`)";
  let description = [{
    The `i64` counter runs from the first bound to below the second. The step is
    1 if left out. A negative step counts down to above the second bound, and a
    step of 0 runs the loop no times. `iter` names the values that are carried from
    one trip to the next, which are also the results.

    ```mlir
    %total = for %k = 0 to N step 256 iter(%sum = 0.0 : tile<256 x f32>) {
      %v = load %x[%k] : tile<256 x f32>
      yield %sum + %v
    }
    ```
  }];
}

def Tile_IfSpelling : Tile_Spelling<"if"> {
  let summary = "A condition on a scalar (`scf.if`)";
  let description = [{
    ```mlir
    %z = if %cap > 0.0 {
      yield %cap * tanh(%v / %cap)
    } else if %cap < 0.0 {
      yield -%v
    } else {
      yield %v
    }
    ```
  }];
}

def Tile_WhileSpelling : Tile_Spelling<"while"> {
  let summary = "A loop on a scalar condition (`scf.while`)";
  let description = [{
    ```mlir
    %power = while iter(%p = 1) %p < N {
      yield %p * 2
    }
    ```
  }];
}

include "frontend/text/Functions.td"
