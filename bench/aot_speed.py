"""Times each library op from a bundle beside the JIT. Needs `tw` on PATH."""

import json
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

NORM = "B=4096,D=4096"
LOSS = "N=2048,V=8192,I=i64,W=f32,REDUCTION=1"
LOSS_INPUTS = "--in target=random:0..8192 --in weight=random:0.5..1"
PLAIN_LOSS = "CAP=0,SMOOTH=0,weight=present"
REPEAT = "OUTER=64,N=1024,INNER=64,R=3"
REPEAT_EACH = "I=i64,OUTER=64,N=1024,M=1024,INNER=64"
MLP = "T=bf16,M=1024,H=256,I=768,O=256"
LINEAR_LOSS = "T=bf16,I=i64,W=f32,N=1024,H=128,V=2048"
PLAIN_LINEAR_LOSS = "CAP=0,SMOOTH=0,bias=absent,ce_weight=absent,logits=absent"
SOFT_LOSS = "T=f32,P=f32,W=f32,N=1024,V=8192"
SHARD = "N=1024,Q=2048,V=4096"
SHARD_INPUTS = "--in target=random:0..4096 --in start=2048"
SHARD_BACKWARD = "--in label_smoothing=0 --in softcap=0 --in stats=random:40..41"
GROUPS = "T=bf16,I=i32,J=i32,M=2048,R=2048,K=512,N=512,E=2"
GROUP_INPUTS = "--in offsets=random:1024..1025"
HEADS = "H=4,G=2,L=1024,S=1024,D=128,E=128"
DENSE, PACKED = f"T=bf16,U=bf16,B=2,{HEADS}", f"T=bf16,I=i32,N=3,{HEADS}"
NO_MASKS = "keep=absent,bias=absent"
OFFSETS = "--in scale=0.1 --in q_offsets=offsets.npy --in k_offsets=offsets.npy"
PRODUCTS = {"matmul", "geglu_mlp", "swiglu_mlp", "fused_linear_cross_entropy", "cov"}
PRODUCTS |= {
    "scaled_mm",
    "int4_matmul",
    "grouped_mm",
    "fused_linear_cross_entropy_shard",
}
ATTENTION = {"scaled_dot_product_attention", "varlen_attention", "paged_attention"}
PRODUCTS |= ATTENTION

# For each public op of the library: its file, the settings of a call, its other
# arguments, what else narrows its bundle, and its outputs.
OPS = {
    "copy": ("copy", "T=f16,N=30000000", "", "", "y"),
    "geglu": ("geglu", "T=bf16,N=20000000", "", "", "y"),
    "geglu_backward": ("geglu", "T=f32,N=10000000", "", "", "da db"),
    "rms_gate_norm": ("rms_gate_norm", f"T=f32,{NORM}", "", "", "y"),
    "rms_gate_norm_backward": (
        "rms_gate_norm",
        f"T=bf16,G=f32,H=f32,{NORM}",
        "",
        "",
        "dx dgamma dbeta",
    ),
    "repeat_interleave": (
        "repeat_interleave",
        f"E=i32,{REPEAT}",
        "--in x=random:0..1e9",
        "",
        "y",
    ),
    "repeat_interleave_backward": (
        "repeat_interleave",
        f"F=f32,{REPEAT}",
        "",
        "",
        "dx",
    ),
    "repeat_each": (
        "repeat_each",
        f"E=i32,{REPEAT_EACH}",
        "--in x=random:0..1e9 --in repeats=ones",
        "",
        "y",
    ),
    "repeat_each_backward": (
        "repeat_each",
        f"F=f32,{REPEAT_EACH}",
        "--in repeats=ones",
        "",
        "dx",
    ),
    "repeat_each_size": (
        "repeat_each",
        "I=i64,N=4096",
        "--in repeats=random:0..9",
        "",
        "size",
    ),
    "rope": (
        "rope",
        "T=bf16,U=f32,I=i64,B=4,S=1024,HQ=32,HK=8,D=128,L=1024",
        "--in k=random --in sin=random --in cos=random",
        "v=absent,position_ids=absent",
        "q_out k_out",
    ),
    "cross_entropy": (
        "cross_entropy",
        f"T=f32,{LOSS}",
        LOSS_INPUTS,
        f"{PLAIN_LOSS},z_loss=absent",
        "loss stats scales",
    ),
    "cross_entropy_backward": (
        "cross_entropy",
        f"T=f32,{LOSS}",
        f"{LOSS_INPUTS} --in label_smoothing=0 --in softcap=0 --in ignore_index=-100 "
        "--in stats=random:4..5 --in dloss=ones",
        f"{PLAIN_LOSS},dz_loss=absent",
        "dlogits",
    ),
    "cross_entropy_with_grad": (
        "cross_entropy",
        f"T=bf16,{LOSS}",
        LOSS_INPUTS,
        f"{PLAIN_LOSS},z_loss=absent",
        "loss dlogits",
    ),
    "matmul": ("matmul", "T=f32,M=1024,N=1536,K=512", "", "", "c"),
    "batched_matmul": ("matmul", "T=bf16,B=16,M=512,N=512,K=512", "", "", "c"),
    "scaled_mm": (
        "scaled_mm",
        "A=f8E4M3FN,B=f8E4M3FN,T=bf16,M=1024,N=1024,K=512,SM=1024,SA=4,SB=4,SN=8",
        "",
        "",
        "c",
    ),
    "scaled_mm_int8": (
        "scaled_mm",
        "T=bf16,M=1024,N=1024,K=512,SM=1024,SN=1",
        "",
        "",
        "c",
    ),
    "quantize_rows": (
        "quantize",
        "T=bf16,Q=f8E4M3FN,M=4096,K=4096,W=128",
        "",
        "",
        "q scale",
    ),
    "quantize_squares": ("quantize", "T=bf16,Q=i8,M=4096,K=4096", "", "", "q scale"),
    "int4_matmul": (
        "int4_matmul",
        "T=bf16,M=16,N=4096,K=1024,G=8",
        "",
        "zeros=absent",
        "y",
    ),
    "grouped_mm": ("grouped_mm", f"{GROUPS},Y=bf16", GROUP_INPUTS, "rows=absent", "y"),
    "grouped_mm_weight_gradient": (
        "grouped_mm",
        GROUPS,
        GROUP_INPUTS,
        "rows=absent",
        "dweights",
    ),
    "grouped_mm_picked_gradient": (
        "grouped_mm",
        GROUPS,
        f"{GROUP_INPUTS} --in rows=random:0..2048",
        "",
        "dx",
    ),
    "scaled_dot_product_attention": (
        "scaled_dot_product_attention",
        DENSE,
        "--in scale=0.1",
        f"{NO_MASKS},lse=absent,rest=absent",
        "o",
    ),
    "scaled_dot_product_attention_backward": (
        "scaled_dot_product_attention",
        DENSE,
        "--in scale=0.1",
        f"{NO_MASKS},dlse=absent,dbias=absent",
        "dq dk dv",
    ),
    "varlen_attention": (
        "varlen_attention",
        PACKED,
        OFFSETS,
        "lse=absent,rest=absent",
        "o",
    ),
    "varlen_attention_backward": (
        "varlen_attention",
        PACKED,
        OFFSETS,
        "dlse=absent",
        "dq dk dv",
    ),
    "paged_attention": (
        "paged_attention",
        "T=bf16,I=i32,J=i32,B=8,H=8,G=2,D=128,E=128,P=512,R=16,M=64",
        "--in scale=0.1 --in block_table=random:0..512 --in lengths=random:0..1024",
        "",
        "o",
    ),
    "rms_norm": (
        "rms_norm",
        "T=bf16,W=bf16,B=4096,D=4096",
        "--in weight=random",
        "residual=absent,h=absent",
        "y",
    ),
    "layer_norm": (
        "layer_norm",
        "T=bf16,W=bf16,B=4096,D=4096",
        "--in weight=random --in bias=random",
        "",
        "y",
    ),
    "swiglu": ("swiglu", "T=bf16,N=16000000", "", "", "y"),
    "geglu_mlp": ("geglu_mlp", MLP, "", "gate=absent,up=absent", "y"),
    "geglu_mlp_backward": ("geglu_mlp", MLP, "", "", "dx dw_gate dw_up dw_down"),
    "swiglu_mlp": ("swiglu_mlp", MLP, "", "gate=absent,up=absent", "y"),
    "swiglu_mlp_backward": ("swiglu_mlp", MLP, "", "", "dx dw_gate dw_up dw_down"),
    "fused_linear_cross_entropy": (
        "fused_linear_cross_entropy",
        f"{LINEAR_LOSS},REDUCTION=1",
        "--in target=random:0..2048",
        f"{PLAIN_LINEAR_LOSS},C=256,z_loss=absent",
        "loss stats scales",
    ),
    "fused_linear_cross_entropy_with_grad": (
        "fused_linear_cross_entropy",
        f"{LINEAR_LOSS},REDUCTION=1",
        "--in target=random:0..2048",
        f"{PLAIN_LINEAR_LOSS},C=256,z_loss=absent,predicted=absent,dbias=absent,"
        "units=absent",
        "loss stats scales dx dweight",
    ),
    "fused_linear_cross_entropy_rescale": (
        "fused_linear_cross_entropy",
        "T=bf16,N=20000000",
        "--in by=0.5",
        "",
        "y",
    ),
    "predicted_tokens": (
        "predicted_tokens",
        "T=bf16,I=i64,N=1024,V=8192",
        "",
        "target=absent",
        "predicted",
    ),
    "soft_cross_entropy": (
        "soft_cross_entropy",
        f"{SOFT_LOSS},REDUCTION=1",
        "",
        "weight=absent,z_loss=absent",
        "loss",
    ),
    "soft_cross_entropy_backward": (
        "soft_cross_entropy",
        f"{SOFT_LOSS},REDUCTION=1",
        "--in label_smoothing=0 --in softcap=0 --in dloss=ones",
        "weight=absent,dz_loss=absent,dtarget=absent",
        "dlogits",
    ),
    "fused_linear_cross_entropy_backward": (
        "fused_linear_cross_entropy",
        f"{LINEAR_LOSS},M=1024",
        "--in target=random:0..2048 --in label_smoothing=0 --in softcap=0 "
        "--in ignore_index=-100 --in scratch_limit=1073741824 "
        "--in stats=random:40..41 --in dloss=ones",
        f"{PLAIN_LINEAR_LOSS},scales=absent,dz_loss=absent,dbias=absent",
        "dx dweight",
    ),
    "cross_entropy_shard": (
        "cross_entropy_shard",
        f"T=bf16,I=i64,W=f32,{SHARD}",
        SHARD_INPUTS,
        "CAP=0,SMOOTH=0,weight=absent",
        "part",
    ),
    "cross_entropy_merge": (
        "cross_entropy_shard",
        "I=i64,W=f32,P=2,N=1024,V=4096,REDUCTION=1",
        "--in target=random:0..4096 --in parts=random:1..2",
        "weight=absent",
        "loss z_loss stats scales",
    ),
    "cross_entropy_shard_backward": (
        "cross_entropy_shard",
        f"T=bf16,I=i64,W=f32,{SHARD},M=1024",
        f"{SHARD_INPUTS} {SHARD_BACKWARD} --in ignore_index=-100",
        "CAP=0,SMOOTH=0,weight=absent,scales=absent",
        "dlogits",
    ),
    "soft_cross_entropy_shard": (
        "soft_cross_entropy_shard",
        f"T=f32,P=f32,W=f32,{SHARD}",
        "--in start=2048",
        "weight=absent",
        "part",
    ),
    "soft_cross_entropy_shard_backward": (
        "soft_cross_entropy_shard",
        f"T=f32,P=f32,W=f32,{SHARD},M=1024",
        f"--in start=2048 {SHARD_BACKWARD}",
        "weight=absent,scales=absent,dtarget=absent",
        "dlogits",
    ),
    "predicted_tokens_shard": (
        "predicted_tokens_shard",
        "T=bf16,N=1024,Q=2048",
        "--in start=2048",
        "",
        "top best",
    ),
    "predicted_tokens_merge": (
        "predicted_tokens_shard",
        "I=i64,P=2,N=1024",
        "--in bests=random:0..4096",
        "target=absent",
        "predicted",
    ),
    "fused_linear_cross_entropy_shard": (
        "fused_linear_cross_entropy_shard",
        f"T=bf16,I=i64,W=f32,H=128,{SHARD}",
        SHARD_INPUTS,
        "CAP=0,SMOOTH=0,C=256,bias=absent,ce_weight=absent,best=absent",
        "part",
    ),
    "fused_linear_cross_entropy_shard_backward": (
        "fused_linear_cross_entropy_shard",
        f"T=bf16,I=i64,W=f32,H=128,{SHARD},M=1024",
        f"{SHARD_INPUTS} {SHARD_BACKWARD} --in ignore_index=-100 "
        "--in scratch_limit=1073741824",
        "CAP=0,SMOOTH=0,bias=absent,ce_weight=absent,scales=absent,dbias=absent",
        "dx dweight",
    ),
    "cov": (
        "cov",
        "T=f32,R=f32,F=i64,A=f32,M=512,N=2048",
        "--in aweights=random:0.5..1",
        "fweights=absent,aweights=present",
        "c divisor",
    ),
}


def newest(name: str) -> str:
    """Only sm_90a has the warpgroup instructions, which only products use."""
    return "sm_90a" if OPS[name][0] in PRODUCTS else "sm_90"


def commands(name: str) -> tuple[str, str, str]:
    """The line that writes the bundle "out", the JIT's file, and a call's flags."""
    file, settings, inputs, narrow, outputs = OPS[name]
    narrowed = f"{settings},{narrow}".rstrip(",")
    # An optional output is there only if it is named.
    named = " ".join(f"--in {output}=zeros" for output in outputs.split())
    return (
        f"aot {file} --op {name} --set {narrowed} -o out",
        file,
        f"--op {name} --set {settings} {inputs} {named}",
    )


def write_inputs(folder: Path) -> None:
    """Those that a call cannot make up."""
    np.save(folder / "offsets.npy", np.array([0, 300, 1024], np.int32))


def main() -> None:
    with tempfile.TemporaryDirectory() as root:

        def tw(name: str, line: str) -> bytes:
            folder = Path(root, name)
            folder.mkdir(exist_ok=True)
            write_inputs(folder)
            done = subprocess.run(
                ["tw", *line.split()], cwd=folder, capture_output=True
            )
            if done.returncode:
                raise SystemExit(f"tw {line}\n{done.stderr.decode()}")
            return done.stdout

        def export(name: str) -> None:
            tw(name, f"{commands(name)[0]} --arch {newest(name)}")

        with ThreadPoolExecutor() as pool:
            list(pool.map(export, OPS))
        for name in OPS:
            _, file, call = commands(name)
            jit, aot = (
                json.loads(tw(name, f"bench {source} {call} --json"))["us"]
                for source in (file, "out")
            )
            print(f"{name}: JIT {jit:.1f} us, AOT {aot:.1f} us, {jit / aot:.2f}x")


if __name__ == "__main__":
    main()
