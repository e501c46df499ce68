// RUN: %{round-trip} %s | FileCheck %s

// CHECK: @spellings<T in [u8, f8E4M3FN]>(%x: view<N x u64>, %n: u16 = 65535)
tile.op @spellings<T in [u8, f8E4M3FN]>(%x: view<N x u64>, %n: u16 = 65535) grid(1) {
  // CHECK: constant 0xFFFFFFFFFFFFFFFE : u64
  %big = 0xFFFFFFFFFFFFFFFE : u64
  // CHECK: constant -448.0 : f8E4M3FN
  %low = -inf : f8E4M3FN
  // CHECK: saturating_cast %{{.*}} to T
  %fit = saturating_cast %big to T
  // CHECK: ptx "brev.b64 $0, $1;" (%[[BIG:.*]]) as %{{[0-9]+}}
  %own = ptx "brev.b64 $0, $1;" (%big) as %big >> 1
  %sum = for %i = 0 to N iter(%acc = %big) {
    yield %acc + load %x[%i] : u64
  }
}

// Released op files could have symbols of these names.
// CHECK-LABEL: @old_names
// CHECK: size unpack * ptx
tile.op @old_names(%x: view<unpack x ptx x f32>) grid(1) {
  %count = unpack * ptx
}
