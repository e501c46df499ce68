// RUN: %{round-trip} %s | FileCheck %s

// CHECK-LABEL: @spellings
tile.op @spellings(%x: view<B x D x f32>, %k: i64 as K) grid(1) {
  %v = load %x[0, 0] : tile<B x D x f32>
  // CHECK: = sort %{{.*}} along 1{{$}}
  %a, %i = sort %v
  // CHECK: = sort %{{.*}} along 0 descending{{$}}
  %j = argsort(%v along -2 descending)
  // CHECK: = sort %{{.*}} along 1 descending first K + 2{{$}}
  %b = top_k %v, K + 2
  // CHECK: = sort %{{.*}} along 0 first 3{{$}}
  %c = 1.0 + top_k(%v, 3 along 0 smallest)
}

// A released file may have used these names for its sizes.
// CHECK-LABEL: @symbols
// CHECK-NOT: = sort
tile.op @symbols(%x: view<sort x top_k x f32>) grid(1) {
  %n = sort * top_k
}

// The kernel moves behind a host body, which passes the option on.
// CHECK: tile.op private @counts_kernel<BINS
// CHECK: tile.op @counts<BINS
// CHECK: launch @tilewright_zero_fill() -> (%y)
// CHECK: launch @counts_kernel(%x, %{{.*}}) -> (%y)
tile.op @counts<BINS in [4, 8]>(%x: view<N x i64>) -> (%y: zeroed view<8 x i32>) grid(N) {
  atomic add 1, %y[(load %x[program_id(0)] : i64) % BINS]
}
