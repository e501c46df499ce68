// RUN: %{round-trip} %s | FileCheck %s

// CHECK-LABEL: @load
tile.op @load(%x: view<B x D x f16>, %i: i64, %j: i32, %p: f16, %b: i1) grid(1) {
  // CHECK-NEXT: %[[ZERO:.*]] = constant 0.0 : f16
  // CHECK-NEXT: load %x[%i, %i] pad %[[ZERO]] : tile<4 x D x f16>
  %0 = load %x[%i, %i] : tile<4 x D x f16>
  // CHECK-NEXT: %[[V:.*]] = load %x[%i, %i] along [1, 0] pad %p : tile<D x 4 x f16>
  // CHECK-NEXT: cast %[[V]] to f32 : tile<D x 4 x f32>
  %1 = load %x[%i, %i] along [1, 0] pad %p : tile<D x 4 x f32>
  // CHECK-NEXT: %[[M:.*]] = broadcast %b : tile<D x i1>
  // CHECK-NEXT: load %x[%i, %i] pad %p where %[[M]] : tile<D x f16>
  %2 = load %x[%i, %i] along [1] pad %p where %b : tile<D x f16>
  // CHECK-NEXT: %[[J:.*]] = cast %j to i64
  // CHECK-NEXT: load %x[%i, %[[J]]] pad %p : f16
  %3 = load %x[%i, %j] pad %p : f16
}

// CHECK-LABEL: @store
tile.op @store(%i: i64, %s: f32) -> (%y: view<4 x 8 x i64>, %z: view<f32>) grid(1) {
  // CHECK-NEXT: %[[K:.*]] = iota
  %k = iota : tile<4 x i32>
  // CHECK-NEXT: %[[W:.*]] = cast %[[K]] to i64
  // CHECK-NEXT: store %[[W]], %y[%i, %i] along [0]
  store %k, %y[%i, %i] along [0]
  // The mask gives a scalar its shape.
  // CHECK-NEXT: %[[M:.*]] = eq
  // CHECK-NEXT: %[[I:.*]] = broadcast %i : tile<4 x i64>
  // CHECK-NEXT: store %[[I]], %y[%i, %i] where %[[M]]
  store %i, %y[%i, %i] where eq(%k, %k)
  // CHECK-NEXT: store %s, %z[]
  store %s, %z[]
}

// CHECK-LABEL: @indexed
tile.op @indexed(%x: inout view<B x D x f32>, %p: f32) grid(1) {
  // CHECK-NEXT: %[[ROWS:.*]] = iota
  // CHECK-NEXT: %[[COLUMNS:.*]] = iota
  %rows = iota along 0 : tile<4 x 1 x i64>
  %columns = iota : tile<8 x i64>
  // CHECK-NEXT: %[[R:.*]] = broadcast %[[ROWS]] : tile<4 x 8 x i64>
  // CHECK-NEXT: %[[C:.*]] = broadcast %[[COLUMNS]] : tile<4 x 8 x i64>
  // CHECK-NEXT: gather %x[%[[R]], %[[C]]] pad %p : tile<4 x 8 x f32>
  %v = gather %x[%rows, %columns] pad %p
  // CHECK-NEXT: %[[P:.*]] = broadcast %p : tile<8 x f32>
  // CHECK-NEXT: scatter %[[P]], %x[%[[COLUMNS]], %[[COLUMNS]]]
  scatter %p, %x[%columns, %columns]
}

// CHECK-LABEL: @atomic
tile.op @atomic(%x: inout view<N x i64>, %i: i64, %b: i1) grid(1) {
  atomic add %i, %x[%i]          // CHECK-NEXT: = atomic add %i, %x[%i]
  atomic min %i, %x[%i]          // CHECK-NEXT: = atomic min %i, %x[%i]
  atomic max %i, %x[%i]          // CHECK-NEXT: = atomic max %i, %x[%i]
  atomic and %i, %x[%i]          // CHECK-NEXT: = atomic and %i, %x[%i]
  atomic or %i, %x[%i]           // CHECK-NEXT: = atomic or %i, %x[%i]
  atomic xor %i, %x[%i]          // CHECK-NEXT: = atomic xor %i, %x[%i]
  // CHECK-NEXT: = atomic exchange %i, %x[%i] where %b
  %old = atomic exchange %i, %x[%i] where %b
}
