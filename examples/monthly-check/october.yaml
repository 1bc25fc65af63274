as_of: 2026-10-31
traffic: {peak_rps: 63, mean_rps: 29, mean_prompt_tokens: 2040, mean_output_tokens: 245}
actual: {attainment: 97.2%, spend: 186k}
