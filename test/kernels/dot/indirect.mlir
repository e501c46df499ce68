// Operands that are gathered, reshaped or unpacked on their way to a dot.

// CASE: T={bf16|f32|i8} x=T[50,{192|40|35}] w=T[{192|35},64] ids=i32[130]:-2..52 to=i32[130]:shuffle
tile.op @gathered<T in [bf16, f32, i8]>(%x: view<M x K x T>, %w: view<J x 64 x T>,
    %ids: view<P x i32>, %to: view<P x i32>) -> (%y: view<P x 64 x f16>, %bytes: view<P x 64 x i8>,
    %wide: view<P x 64 x f32>) grid(cdiv(P, 64)) {
  %id  = load %ids[program_id(0) * 64] : tile<64 x 1 x i64>
  %sum = for %k = 0 to K step 64 iter(%acc = 0.0 : tile<64 x 64 x f32>) {
    yield dot(gather %x[%id, %k:] : tile<64 x 64 x T>, load %w[%k, 0] : tile<64 x 64 x T>, %acc)
  }
  %row = load %to[program_id(0) * 64] pad -1 : tile<64 x 1 x i64>
  scatter %sum, %y[%row, :]
  scatter %sum, %bytes[%row, :] where %row != 7
  scatter %sum, %wide[%row, :]
}

// The indices change on each trip, and a mask cuts the last one short.
// CASE: q=f16[64,32] cache=f16[9,16,32] table=i32[12]:0..8 length={0|150}
tile.op @paged(%q: view<64 x 32 x f16>, %cache: view<P x 16 x 32 x f16>, %table: view<B x i32>,
    %length: i64) -> (%y: view<64 x 32 x f32>) grid(1) {
  %qs  = load %q[0, 0] : tile<64 x 32 x f16>
  %sum = for %n = 0 to %length step 64 iter(%acc = 0.0 : tile<64 x 32 x f32>) {
    %at   = (%n + iota(64))[:, None]
    %keys = gather %cache[gather %table[%at / 16], %at % 16, :] where %at < %length
        : tile<64 x 32 x f16>
    yield dot(cast(dot(%qs, permute %keys [1, 0]) to f16), %keys, %acc)
  }
  store %sum, %y[0, 0]
}

// One load is used both ways round.
// CASE: T={f16|f32} q=T[64,32]:-1..1 k=T[{192|70},32]:-2..2
tile.op @both_ways<T in [f16, f32]>(%q: view<64 x 32 x T>, %k: view<N x 32 x T>)
    -> (%y: view<64 x 32 x f32>) grid(1) {
  %qs  = load %q[0, 0] : tile<64 x 32 x T>
  %sum = for %n = 0 to N step 64 iter(%acc = 0.0 : tile<64 x 32 x f32>) {
    %ks = load %k[%n, 0] : tile<64 x 32 x T>
    yield dot tf32(cast(dot tf32(%qs, permute %ks [1, 0]) to T), %ks, %acc)
  }
  store %sum, %y[0, 0]
}

// A convolution: two loops, and tiles of three axes.
// CASE: x=f16[2,{9|20},18,{64|20}] w=f16[40,3,3,{64|20}] {BH=8 BW=8|BH=4 BW=32}
tile.op @patches(%x: view<N x H x W x C x f16>, %w: view<K x 3 x 3 x D x f16>)
    -> (%y: view<N x H x W x K x f16>) tune(BH in [8, 4], BW in [8, 32])
    grid(cdiv(H, BH), cdiv(W, BW), N) {
  %h = program_id(0) * BH
  %v = program_id(1) * BW
  %out = for %tap = 0 to 9 iter(%outer = 0.0 : tile<BH * BW x 64 x f32>) {
    %next = for %c = 0 to C step 32 iter(%acc = %outer) {
      %patch = load %x[program_id(2), %h + %tap / 3 - 1, %v + %tap % 3 - 1, %c]
          : tile<BH x BW x 32 x f16>
      %b = load %w[0, %tap / 3, %tap % 3, %c] along [3, 0] : tile<32 x 64 x f16>
      yield dot(reshape %patch : tile<BH * BW x 32 x f16>, %b, %acc)
    }
    yield %next
  }
  store reshape %out : tile<BH x BW x 64 x f32>, %y[program_id(2), %h, %v, 0]
}

// Weights of four bits, with scales before the dot and beside it.
// CASE: T={f16|bf16} x=T[{16|5},256] w=i32[32,{128|72|7}]:edges s=T[4,128]:-2..2 r=f32[4,16]:-2..2
tile.op @unpacked<T in [f16, bf16]>(%x: view<M x K x T>, %w: view<K / 8 x N x i32>,
    %s: view<G x 128 x T>, %r: view<G x 16 x f32>) -> (%y: view<M x N x f32>, %z: view<16 x f32>)
    grid(1) {
  %sum, %total = for %k = 0 to K step 64
      iter(%acc = 0.0 : tile<16 x 128 x f32>, %beside = 0.0 : tile<16 x f32>) {
    %q = unpack(load %w[%k / 8, 0] : tile<8 x 128 x i32>, 4 along 0)
    %b = cast(%q - 8 to T) * load %s[%k / 64, 0] : tile<128 x T>
    yield dot(load %x[0, %k] : tile<16 x 64 x T>, %b, %acc),
        %beside + load %r[%k / 64, 0] : tile<16 x f32>
  }
  store %sum, %y[0, 0]
  store %total, %z[0]
}

// Sums that are added in place, to views of narrow types.
// CASE: a=f16[2,16]:(1) b=f16[16,2]:(1,2) c=f16[2,2]:(1,2,3,4) d=i8[2,2]:(0) c==(17,34,19,36) d==(1,2,3,4)
// CASE: a=f16[{64|50},16] b=f16[16,{64|48|21}] c=f16[64,{64|48}] d=i8[60,{64|32}]
tile.op @updated(%a: view<M x 16 x f16>, %b: view<16 x N x f16>, %c: inout view<P x Q x f16>,
    %d: inout view<R x S x i8>) grid(1) {
  %old = load %c[0, 0] : tile<64 x 64 x f32>
  %sum = dot(load %a[0, 0] : tile<64 x 16 x f16>, load %b[0, 0] : tile<16 x 64 x f16>)
  store %sum + %old + load %d[0, 0] : tile<64 x 64 x f32>, %c[0, 0]
  store %old, %d[0, 0] where iota(64)[:, None] != 5
}
