# Public traffic with a public benchmark of another service. The prompts are longer, so capplan lowers the capacity.
capplan: 1
as_of: 2026-10-01

slo: {ttft: 1s, tpot: 60ms, percentile: 99}

traffic:
  source: one hour of conversations from kvcache-ai/Mooncake (Qin et al., FAST 2025; Apache-2.0)
  peak_rps: 3.887
  mean_rps: 3.401
  mean_prompt_tokens: 12035
  mean_output_tokens: 343
  prefix_cache_hit: {value: 37.4%, reason: the most that a cache could reach}

model: {name: Llama 3.1 70B FP8, weights: 72.7GB, layers: 80, kv_heads: 8, head_dim: 128}
replica: {gpus: 1, gpu: H200, overhead: 2GiB}

capacity:
  source: the multi-turn sweep on vLLM 0.14.1 in DO-Solutions/gtc-2026-doks (MIT)
  rps: 1.5
  peak_throughput_rps: 2.41
  mean_ttft: 201ms
  mean_tpot: 39ms
  measured_with: {mean_prompt_tokens: 5806, mean_output_tokens: 517}

factors:
  redundancy: {value: N+1, reason: a replica can fail or be restarting}

cost:
  gpu_hour: {value: 3.50, reason: an assumed price}
