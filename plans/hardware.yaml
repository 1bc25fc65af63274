# Compares GPUs for one service, and shows how uncertain the size of the fleet is. The figures are made up.
capplan: 1
as_of: 2026-10-01

slo: {ttft: 1s, tpot: 50ms, attainment: 95%}
traffic:
  peak_rps: {value: 80, low: 65, high: 105}
  mean_rps: 40
  mean_prompt_tokens: 2000
  mean_output_tokens: 300
model: {parameters: 70B, weight_dtype: bf16, layers: 80, kv_heads: 8, head_dim: 128, max_context: 32768}
replica: {gpus: 4, gpu: H100}
capacity:
  rps: {value: 4.5, low: 4.2, high: 4.8}
  mean_ttft: 350ms
  mean_tpot: 25ms
  measured_with: {mean_prompt_tokens: 2000, mean_output_tokens: 300}
factors:
  zones: {value: 3, reason: the SLO has to hold with a zone down}
  forecast_error: {value: 15%, reason: the largest miss of past forecasts}
fleet: {gpus_per_node: 8}
cost: {gpu_hour: 2.80}

options:
  h200: {replica.gpu: H200, capacity.rps: 6.2, cost.gpu_hour: 3.60}
  h200-fp8:
    replica: {gpu: H200, gpus: 2}
    model.weight_dtype: fp8
    capacity.rps: 4.1
    cost: {gpu_hour: 3.60, quality: {value: 97%, reason: fp8 loses three answers in a hundred in our evaluation}}
  b200: {replica.gpu: B200, cost.gpu_hour: 5.50} # not benchmarked yet, so it is not ranked
  l40s: {replica: {gpu: L40S, gpus: 2}, capacity.rps: 1, cost.gpu_hour: 0.90}
