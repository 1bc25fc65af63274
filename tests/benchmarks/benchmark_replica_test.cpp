// What benchmark results say about the replica that was measured.
#include "capplan/model/gpus.h"
#include "support.h"

namespace capplan::test {
namespace {

Ran read_replica_results(const std::string& results) {
  return capplan_json({"capacity", "-", "--ttft", "1s"}, results);
}

Ran read_replica_table(const std::string& names, const std::string& cells) {
  return read_replica_results(fmt::format("offered_rps,completed,p99_ttft_ms,{}\n2,900,300,{}\n", names, cells));
}

Ran read_replica_json(const std::string& members) {
  return read_replica_results(R"({"request_rate": 2, "completed": 900, "duration": 450, "p99_ttft_ms": 300, )" +
                              members + "}");
}

}  // namespace

TEST_CASE("a table gives its number of GPUs only where that is beyond doubt") {
  const Json unknown;
  for (const auto& [names, cells, gpus] : std::vector<std::tuple<std::string, std::string, Json>>{
           {"gpus", "8", 8},
           {"Num GPUs", "4.0", 4},
           {"gpu_count", "2", 2},
           {"total_gpus", "16", 16},
           {"TP", "4", 4},
           {"tensor_parallel_size,pp,dp", "4,2,3", 24},
           {"tp,dp", "4,2", 8},
           {"tp,dp,dp_attention", "8,8,true", 8},
           {"tp,dp,gpus", "8,8,8", 8},
           {"hardware", "8xH100", 8},
           {"gpu", "2 × NVIDIA A100", 2},
           {"gpu", "MI300X x4", 4},
           {"accelerator", "H100:8", 8},
           {"gpus", "4x RTX 4090", 4},
           {"gpu", "8xMI300X", 8},
           {"gpu", "4xV100", 4},
           {"gpu", "RTX 4090", unknown},
           {"gpu", "MI300X", unknown},
           {"gpu", "1", unknown},
           {"gpus", "0", unknown},
           {"gpus", "\"0,1\"", unknown},
           {"gpu_util,gpu_memory_utilization,GPUs %", "8,1,4", unknown},
           {"gpus,tp", "8,2", unknown},
           {"hardware,tp", "8xH100,4", unknown},
           {"hardware", "2x8xH100", unknown},
           {"hardware", "2x DGX H100", unknown},
           {"hardware", "2x p5.48xlarge", unknown},
           {"gpus,nodes", "8,2", unknown},
           {"tp,replicas", "2,4", unknown},
           {"pp", "512", unknown},
           {"tp,ep", "1,8", unknown},
           {"tp,dp,engine", "8,8,sglang", unknown}}) {
    INFO(names << " = " << cells);
    CHECK(read_replica_table(names, cells)["gpus"] == gpus);
  }
  CHECK(read_replica_table("gpus,tp", "8,2").says("replica.gpus"));
}

TEST_CASE("a table's GPU has the catalogue's name, or else its own") {
  CHECK(read_replica_table("gpu_type", "NVIDIA H100 80GB HBM3")["gpu"] == "H100");
  CHECK(read_replica_table("hardware", "8xh200")["gpu"] == "H200");
  CHECK(read_replica_table("gpu", "2xA100")["gpu"] == "A100");
  CHECK(read_replica_table("accelerator", "TPU v5e")["gpu"] == "TPU v5e");
  CHECK(read_replica_table("gpu,hardware", "L4,H100")["gpu"].is_null());
  CHECK(read_replica_table("gpu", "0")["gpu"].is_null());
  CHECK(read_replica_table("gpu", "n/a")["gpu"].is_null());
}

TEST_CASE("the dtype is that of the weights") {
  CHECK(read_replica_table("dtype", "bfloat16")["weight_dtype"] == "bf16");
  CHECK(read_replica_table("dtype,quantization", "float16,awq")["weight_dtype"] == "int4");
  CHECK(read_replica_table("precision,quantization", "FP8,modelopt")["weight_dtype"] == "fp8");
  CHECK(read_replica_table("dtype,quantization", "bf16,compressed-tensors")["weight_dtype"].is_null());
  CHECK(read_replica_table("dtype,model", "bf16,Llama-70B-FP8")["weight_dtype"].is_null());
  CHECK(read_replica_table("kv_cache_dtype", "fp8")["weight_dtype"].is_null());
  CHECK(read_replica_json(R"("server_info": {"dtype": "bfloat16", "quantization": null})")["weight_dtype"].is_null());
}

TEST_CASE("each tool's own description of the server is read") {
  const Ran vllm =
      read_replica_json(R"("num_prompts": 900, "tp": "4", "dp": "2", "gpu": "H200", "quantization": "fp8")");
  CHECK(vllm["gpus"] == 8);
  CHECK(vllm["gpu"] == "H200");
  CHECK(vllm["weight_dtype"] == "fp8");

  const auto sglang_gpus = [](const std::string& more) {
    return read_replica_json(R"("server_info": {"tp_size": 8, "pp_size": 2, "dp_size": 4, )" + more + "}")["gpus"];
  };
  CHECK(sglang_gpus(R"("enable_dp_attention": false, "disaggregation_mode": "null")") == 64);
  CHECK(sglang_gpus(R"("enable_dp_attention": true, "nnodes": 2)") == 16);
  CHECK(sglang_gpus(R"("enable_dp_attention": true, "disaggregation_mode": "decode")").is_null());

  const std::string inferencemax = R"({"hw": "b200", "conc": 8, "tput_per_gpu": 5, "precision": "fp8", )";
  CHECK(read_replica_results(inferencemax + R"("tp": 8, "ep": 8, "dp_attention": "true"})")["gpus"] == 8);
  CHECK(read_replica_results(inferencemax + R"("disagg": true, "num_prefill_gpu": 8, "num_decode_gpu": 16})")["gpus"] ==
        24);
  CHECK(read_replica_results(R"({"results_num_completed_requests_per_min": 60, "num_gpus": "2"})")["gpus"] == 2);

  const Ran aiperf = read_replica_results(R"({"input_config": {"loadgen": {}}, "request_latency": {"unit": "ms"},
      "telemetry_data": {"endpoints": {"a": {"gpus": {
          "gpu_0": {"gpu_name": "NVIDIA L40S", "metrics": {"gpu_utilization": {"avg": 90}}},
          "gpu_1": {"gpu_name": "Tesla T4", "metrics": {"gpu_utilization": {"avg": 0}}}}}}}})");
  CHECK(aiperf["gpu"] == "L40S");
  CHECK(aiperf["gpus"].is_null());
}

TEST_CASE("runs on different GPUs are not pooled") {
  for (const std::string name : {"num_gpus", "gpus_per_replica", "hardware", "GPU type", "dp"}) {
    const std::string table = fmt::format("offered_rps,completed,p99_ttft_ms,{}\n2,900,300,1\n9,900,300,8\n", name);
    CHECK(read_replica_results(table).says(name + "=8"));
    CHECK(capplan_json({"capacity", "-", "--ttft", "1s", "--where", name + "=1"}, table)["capacity_rps"] == 2);
  }
}

TEST_CASE("the capacity report names the replica") {
  CHECK(capplan({"capacity", "-", "--ttft", "1s"}, "gpu,precision,offered_rps,p99_ttft_ms\n8xH100,fp8,2,300\n")
            .says("8 × H100, with fp8 weights"));
}

TEST_CASE("two names are of different GPUs only where that is sure") {
  using Names = std::vector<std::pair<std::string, std::string>>;
  for (const auto& [a, b] : Names{{"H100", "NVIDIA H100 80GB HBM3"},
                                  {"H100", "H100-PCIe"},
                                  {"A100", "A100-40GB"},
                                  {"h200-trt", "H200"},
                                  {"", "L4"},
                                  {"p5.48xlarge", "H100"},
                                  {"A10", "A10G"},
                                  {"4090", "GeForce RTX 4090"},
                                  {"H200 PCIe", "H200-NVL"},
                                  {"H100/H200", "H200"}}) {
    INFO(a << " and " << b);
    CHECK((may_be_same_gpu(a, b) && may_be_same_gpu(b, a)));
  }
  for (const auto& [a, b] : Names{{"L4", "H100"},
                                  {"L4", "L40S"},
                                  {"L40", "L40S"},
                                  {"H20", "H200"},
                                  {"B200", "GB200"},
                                  {"A10", "A100"},
                                  {"A100-40GB", "NVIDIA A100-SXM4-80GB"},
                                  {"H100 SXM", "H100-PCIe"},
                                  {"H100-NVL", "H100-PCIe"},
                                  {"Tesla V100", "H100"},
                                  {"b200-trt", "H200"},
                                  {"NVIDIA RTX 6000 Ada Generation", "RTXPRO6000"}}) {
    INFO(a << " and " << b);
    CHECK_FALSE((may_be_same_gpu(a, b) || may_be_same_gpu(b, a)));
  }
}

}  // namespace capplan::test
