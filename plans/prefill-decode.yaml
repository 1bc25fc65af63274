# Prefill and decode run in separate pools, and each pool is sized from its own benchmark. The figures are made up.
capplan: 1
as_of: 2026-10-01

slo: {ttft: 800ms, tpot: 40ms, attainment: 95%}
traffic: {peak_rps: 60, mean_rps: 35, mean_prompt_tokens: 6000, mean_output_tokens: 400}
model: {parameters: 70B, weight_dtype: fp8, layers: 80, kv_heads: 8, head_dim: 128, max_context: 65536}
replica: {gpu: H200}
capacity:
  measured_with: {mean_prompt_tokens: 6000, mean_output_tokens: 400}
factors:
  redundancy: {value: N+1, reason: a replica can fail or be restarting}
cost: {gpu_hour: 3.50}

pools:
  prefill:
    replica: {gpus: 2}
    capacity: {phase: prefill, rps: 5, mean_ttft: 450ms}
    cost:
      extras:
        kv-transfer: {per_gpu_hour: {value: 0.25, reason: the fabric between the two pools}}
  decode:
    replica: {gpus: 4}
    capacity: {phase: decode, rps: 9, mean_ttft: 450ms, mean_tpot: 24ms}
