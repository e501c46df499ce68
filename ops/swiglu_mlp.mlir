// y = swiglu(x w_gate^T, x w_up^T) w_down^T

tile.import "internal/gated_mlp.mlir"

// `gate` and `up` get the first two products, which the backward needs.
tile.op @swiglu_mlp<T in [f32, f16, bf16]>(%x: view<...M x H x T>,
    %w_gate: view<I x H x T>, %w_up: view<I x H x T>, %w_down: view<O x I x T>)
    -> (%y: view<...M x O x T>, %gate: optional view<...M x I x T>,
        %up: optional view<...M x I x T>) {
  launch @gated_mlp(%x, %w_gate, %w_up, %w_down, silu = true) -> (%y, %gate, %up)
}

// A gradient that is left out is not computed.
tile.op @swiglu_mlp_backward<T in [f32, f16, bf16]>(%x: view<...M x H x T>,
    %w_gate: view<I x H x T>, %w_up: view<I x H x T>, %w_down: view<O x I x T>,
    %gate: view<...M x I x T>, %up: view<...M x I x T>, %dy: view<...M x O x T>)
    -> (%dx: optional view<...M x H x T>, %dw_gate: optional view<I x H x T>,
        %dw_up: optional view<I x H x T>, %dw_down: optional view<O x I x T>) {
  launch @gated_mlp_backward(%x, %w_gate, %w_up, %w_down, %gate, %up, %dy, silu = true)
      -> (%dx, %dw_gate, %dw_up, %dw_down)
}
