// Loops whose dots start a trip late or in turns, sums that TMA adds, and tiles whose widths
// are no power of two.

// With 1 the two dots read one tile, whose slot is then held for a trip longer.
// CASE: q=f16[1,1]:(2) k=f16[2,1]:(1,3) SAME=0 o==(20)
// CASE: q=f16[{300|640},32]:-1..1 k=f16[{0|40|64|500},32]:-1..1 SAME={0|1} warps={4|8}
//   stages={2|4}
tile.op @late<SAME in [0, 1]>(%q: view<M x D x f16>, %k: view<N x D x f16>)
    -> (%o: view<M x D x f32>) grid(cdiv(M, 128)) {
  %m = program_id(0) * 128
  %x = load %q[%m, 0] : tile<128 x 32 x f16>
  %total = for %n = 0 to min(%m + 128, N) step 64 iter(%sum = 0.0 : tile<128 x 32 x f32>) {
    %keys = load %k[%n, 0] : tile<64 x 32 x f16>
    %s    = dot(%x, permute %keys [1, 0])
    yield dot(cast(%s to f16), select(SAME == 1, %keys, load %k[%n, 0] pad 0.0 : tile<64 x 32 x f16>),
        %sum)
  }
  store %total, %o[%m, 0]
}

// With one slot, the producer would wait to load v again before it had loaded the next k.
// CASE: q=f16[128,32]:-1..1 k=f16[256,32]:-1..1 stages={1|2} warps={4|8}
tile.op @late_operand_first(%q: view<M x D x f16>, %k: view<N x D x f16>)
    -> (%o: view<M x D x f32>) grid(1) {
  %x = load %q[0, 0] : tile<128 x 32 x f16>
  %total = for %n = 0 to N step 64 iter(%sum = 0.0 : tile<128 x 32 x f32>) {
    %v = load %k[%n + 1, 0] : tile<64 x 32 x f16>
    %s = dot(%x, load %k[%n, 0] along [1, 0] : tile<32 x 64 x f16>)
    yield dot(cast(%s to f16), %v, %sum)
  }
  store %total, %o[0, 0]
}

// CASE: T=f32 a=f16[1,2]:(1,2) b=f16[2,1]:(3,4) c=T[1,1]:(5) c==(16)
// CASE: T={f32|f16} a=f16[{64|200},96]:-1..1 b=f16[96,{64|40|37}]:-1..1 c=T[200,64]:-4..4
tile.op @added<T in [f32, f16]>(%a: view<M x K x f16>, %b: view<K x N x f16>,
    %c: inout view<R x C x T>) grid(cdiv(M, 128), cdiv(K, 32)) {
  %m = program_id(0) * 128
  %k = program_id(1) * 32
  %p = dot(load %a[%m, %k] : tile<128 x 32 x f16>, load %b[%k, 0] : tile<32 x 64 x f16>)
  atomic add %p, %c[(%m + iota(128))[:, None], iota(64)]
}

// The epilogue reads what it then overwrites.
// CASE: BN={96|160|192|224} a=bf16[200,80] b=bf16[80,{448|200}] c=f32[200,448] d=bf16[200,448]
tile.op @widths<BN in [96, 160, 192, 224]>(%a: view<M x K x bf16>, %b: view<K x N x bf16>,
    %d: view<M x C x bf16>, %c: inout view<M x C x f32>) grid(cdiv(M, 128), cdiv(N, BN)) {
  %m = program_id(0) * 128
  %n = program_id(1) * BN
  %total = for %k = 0 to K step 32 iter(%sum = 0.0 : tile<128 x BN x f32>) {
    yield dot(load %a[%m, %k] : tile<128 x 32 x bf16>, load %b[%k, %n] : tile<32 x BN x bf16>, %sum)
  }
  store %total * load %d[%m, %n] : tile<128 x BN x f32> + load %c[%m, %n] : tile<128 x BN x f32>,
      %c[%m, %n]
}

// The second dot could start late, but its sum is carried in the layout of its store.
// CASE: x=f16[64,96] w=f8E4M3FN[32,64] start=i32[64,1] shift=1 y=f32[64,64] z=f32[64,64]
tile.op @late_sum_in_another_layout(%x: view<64 x N x f16>, %w: view<32 x 64 x f8E4M3FN>,
    %start: view<64 x 1 x i32>, %shift: i64, %y: inout view<64 x 64 x f32>,
    %z: inout view<64 x 64 x f32>) grid(1) {
  %first = broadcast load %start[0, 0] : tile<64 x 1 x f32> : tile<64 x 64 x f32>
  %other = cast(cast(%first to i16) to f32)
  %a, %b = for %k = 0 to N step 32 iter(%one = %first, %two = %other) {
    %v = load %x[0, %k] : tile<64 x 32 x f16>
    yield dot(%v, load %x[%k, 0] : tile<32 x 64 x f16>, %one),
        dot(%v, load %w[%k, 0] : tile<32 x 64 x f16>, %two)
  }
  store %a, %y[%shift * 2, 0]
  store %b, %z[0, %shift * 4]
}
