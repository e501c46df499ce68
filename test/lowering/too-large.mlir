// RUN: not tw compile %s --op registers 2>&1 | FileCheck %s --check-prefix=REGISTERS
// RUN: not tw compile %s --op huge 2>&1 | FileCheck %s --check-prefix=HUGE
// RUN: not tw compile %s --op shared --arch sm_80 2>&1 | FileCheck %s --check-prefix=SHARED
// RUN: tw compile %s --op shared --arch sm_90 | FileCheck %s --check-prefix=FITS
// RUN: not tw compile %s --op unbounded 2>&1 | FileCheck %s --check-prefix=UNBOUNDED
// RUN: tw compile %s --op unbounded --set N=1000 | FileCheck %s --check-prefix=FITS
// FITS: .entry

tile.op @registers(%x: view<N x f32>) -> (%y: view<N x f32>) grid(1) {
  // REGISTERS: too-large.mlir:[[@LINE+3]]:{{[0-9]+}}: error: this tile needs {{[0-9]+}} registers a thread, and the limit is {{[0-9]+}}
  // REGISTERS-NEXT: %v = load
  // REGISTERS: note: use a smaller tile, or loop over its parts
  %v = load %x[0] : tile<16777216 x f32>
  %sorted, %_ = sort %v along 0
  store %sorted, %y[0]
}

// The count of elements does not fit 64 bits.
tile.op @huge() -> (%y: view<4 x 4 x 4 x f32>) grid(1) {
  // HUGE: error: this tile needs {{[0-9]+}} registers
  %v = let 1.0 : tile<4294967296 x 4294967296 x 4294967296 x f32>
  store %v, %y[0, 0, 0]
}

tile.op @shared(%x: view<N x f32>) -> (%y: view<N x f32>) grid(1) {
  %v = load %x[0] : tile<32768 x f32>
  %k = iota : tile<32768 x i64>
  // SHARED: [[@LINE+1]]:{{[0-9]+}}: error: moving this tile between threads needs 131072 bytes of shared memory, and the limit is 101376
  %w = take %v[32767 - %k]
  store %w, %y[0]
}

tile.op @unbounded(%x: view<N x f32>) -> (%y: view<N x f32>) grid(1) {
  %v = load %x[0] : tile<N x f32>
  // UNBOUNDED: [[@LINE+1]]:{{[0-9]+}}: error: tiles of extent N can be too large for the chip
  %s = take %v[N - 1 - iota(N)]
  store %s, %y[0]
}
