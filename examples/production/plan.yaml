name: chat
slo: {ttft: 1s, tpot: 50ms, attainment: 95%}
traffic: {peak_rps: 16, mean_rps: 9, mean_prompt_tokens: 2000, mean_output_tokens: 200, prefix_cache_hit: 50%}
capacity:
  rps: 10
  measured_with: {mean_prompt_tokens: 2000, mean_output_tokens: 200, prefix_cache_hit: 50%}
factors:
  redundancy: {value: N+1, reason: a replica can fail or be restarting}
monitoring:
  engine: vllm
  labels: {model_name: chat}
