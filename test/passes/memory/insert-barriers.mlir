// RUN: %{round-trip} %s --tile-specialize=set=D=1024,warps=4,cluster=1 %{to-layouts} \
// RUN:   --tile-plan-reductions --tile-stage-shared --tile-allocate-shared \
// RUN:   --tile-insert-barriers | FileCheck %s --implicit-check-not="barrier{{$}}"

// CHECK-LABEL: @shared_memory
tile.op @shared_memory(%x: view<D x f32>) -> (%y: view<f32>) grid(1) {
  // CHECK:      stage
  // CHECK-NEXT: barrier
  // CHECK-NEXT: fetch
  %v = load %x[0] : tile<D x f32>
  %sum = reduce add %v
  store %sum, %y[]
}

// The next trip must not overwrite what this one still reads.
// CHECK-LABEL: @shared_memory_in_a_loop
tile.op @shared_memory_in_a_loop(%x: view<B x D x f32>) -> (%y: view<B x f32>) grid(1) {
  // CHECK:      barrier
  // CHECK-NEXT: stage
  // CHECK-NEXT: barrier
  // CHECK-NEXT: fetch
  for %row = 0 to B {
    %v = load %x[%row, 0] : tile<D x f32>
    %sum = reduce add %v
    store %sum, %y[%row]
  }
}

// CHECK-LABEL: @each_thread_keeps_to_its_elements
tile.op @each_thread_keeps_to_its_elements(%x: inout view<N x f32>) grid(1) {
  for %at = 0 to N step 1024 {
    %v = load %x[%at] : tile<1024 x f32>
    store %v * 2.0, %x[%at]
  }
}

// CHECK-LABEL: @writes_what_another_thread_reads
tile.op @writes_what_another_thread_reads(%x: inout view<D x f32>) grid(1) {
  // CHECK:      barrier
  // CHECK-NEXT: store
  %v = load %x[4] : tile<D x f32>
  store %v, %x[0]
}

// CHECK-LABEL: @write_in_one_branch
tile.op @write_in_one_branch(%x: inout view<D x f32>, %b: i1) -> (%y: view<D x f32>) grid(1) {
  // CHECK:      tile.store
  // CHECK:      barrier
  // CHECK-NEXT: load
  if %b {
    store 1.0, %x[7]
  }
  %v = load %x[0] : tile<D x f32>
  store %v, %y[0]
}

// CHECK-LABEL: @atomics
tile.op @atomics(%x: inout view<D x i32>) grid(1) {
  // Sums commute with each other, but not with a maximum.
  // CHECK:      atomic add
  // CHECK:      atomic add
  // CHECK:      barrier
  // CHECK-NEXT: atomic max
  %k = iota : tile<D x i64>
  atomic add 1, %x[%k]
  atomic add 2, %x[%k / 2]
  atomic max 3, %x[%k]
}

// Unlike the loop's counter, an index that it carries may come back.
// CHECK-LABEL: @carried_index
tile.op @carried_index(%x: inout view<N x f32>) grid(1) {
  // CHECK:      barrier
  // CHECK-NEXT: store
  %end = for %i = 0 to N step 1024 iter(%at = 0) {
    %k = iota : tile<1024 x i64>
    store cast(%k + %i to f32), %x[%at]
    yield %at + 1
  }
}
