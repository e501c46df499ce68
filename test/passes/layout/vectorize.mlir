// RUN: %{round-trip} %s \
// RUN:   --tile-specialize=set=D=1024,t=transposed,s=strided,m=misaligned \
// RUN:   --tile-vectorize | FileCheck %s

// CHECK-LABEL: @element_sizes
tile.op @element_sizes(%a: view<D x f64>, %b: view<D x f32>, %c: view<D x bf16>,
    %d: view<D x i8>) grid(1) {
  %0 = load %a[0] : tile<64 x f64>   // CHECK: load %a{{.*}} {vector_axis = 0 : i64, vector_width = 2 : i64}
  %1 = load %b[0] : tile<64 x f32>   // CHECK: load %b{{.*}}vector_width = 4 :
  %2 = load %c[0] : tile<64 x bf16>  // CHECK: load %c{{.*}}vector_width = 8 :
  %3 = load %d[0] : tile<64 x i8>    // CHECK: load %d{{.*}}vector_width = 16 :
}

// CHECK-LABEL: @views
tile.op @views(%t: view<D x D x f32>, %s: view<D x f32>, %m: view<D x f32>,
    %odd: view<B x 6 x f32>, %any: view<N x f32>) grid(1) {
  // CHECK: load %t{{.*}}vector_axis = 0 : i64, vector_width = 4 :
  %0 = load %t[0, 0] : tile<8 x 8 x f32>
  // CHECK: load %s
  // CHECK-NOT: vector_
  %1 = load %s[0] : tile<64 x f32>
  // CHECK: load %m{{.*}}vector_width = 1 :
  %2 = load %m[0] : tile<64 x f32>
  // Rows of six floats start on a multiple of two.
  // CHECK: load %odd{{.*}}vector_axis = 1 : i64, vector_width = 2 :
  %3 = load %odd[0, 0] : tile<8 x 4 x f32>
  // A vector may cross the end.
  // CHECK: load %any{{.*}}guarded, {{.*}}vector_width = 4 :
  %4 = load %any[0] : tile<64 x f32>
}

// CHECK-LABEL: @indices
tile.op @indices(%x: inout view<D x f32>, %i: i64) grid(1) {
  %k = iota : tile<64 x i64>
  %0 = load %x[%i * 2] : tile<64 x f32>  // CHECK: load %x{{.*}}vector_width = 2 :
  %1 = load %x[%i] : tile<64 x f32>      // CHECK: load %x{{.*}}vector_width = 1 :
  %2 = gather %x[%i * 4 + %k]            // CHECK: gather %x{{.*}}vector_width = 4 :
  %3 = gather %x[%k * 2]                 // CHECK: gather %x{{.*}}vector_width = 1 :
  store %0, %x[0] where lt(%k, 10)       // CHECK: store {{.*}}vector_width = 2 :
  atomic add %0, %x[%k]                  // CHECK: atomic {{.*}}vector_width = 4 :
  atomic exchange %0, %x[%k]             // CHECK: atomic {{.*}}vector_width = 1 :
}
