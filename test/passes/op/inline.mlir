// RUN: %{round-trip} %s --tile-inline | FileCheck %s --implicit-check-not=call \
// RUN:   --implicit-check-not=tile.func --implicit-check-not=tile.import

// An imported op can be launched, but is no longer public.
// CHECK: tile.op private @imported
tile.import "other.mlir" {
  tile.op @imported() grid(1) {}
  tile.func @square(%a: T) -> T {
    yield %a * %a
  }
}

tile.func @fourth(%a: T) -> T {
  yield @square(@square(%a))
}

tile.func @head<C>(%x: view<N x T>) -> tile<C x T> {
  %v = load %x[N - C] pad 1 : tile<C x T>
  yield %v
}

// CHECK-LABEL: @nested_and_mapped
tile.op @nested_and_mapped() grid(1) {
  // CHECK-NEXT: %[[K:.*]] = iota
  // CHECK-NEXT: %[[S:.*]] = mul %[[K]], %[[K]] : tile<8 x i32>
  // CHECK-NEXT: %[[F:.*]] = mul %[[S]], %[[S]] : tile<8 x i32>
  // CHECK-NEXT: print "", %[[F]]
  %k = iota : tile<8 x i32>
  print "", @fourth(%k)
}

// The caller's C and N are not the helper's.
// CHECK-LABEL: @symbols
tile.op @symbols(%x: view<C x f16>, %n: i64 as N) grid(1) {
  // CHECK-NEXT: size C - N / 2
  // CHECK-NEXT: constant 1.0 : f16
  // CHECK-NEXT: load {{.*}} : tile<N / 2 x f16>
  %v = call @head<N / 2>(%x)
}
