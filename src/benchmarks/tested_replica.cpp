#include "benchmarks/tested_replica.h"

#include <cstdlib>
#include <set>

#include "capplan/model/gpus.h"

namespace capplan {
namespace {

enum class ReplicaLabel {
  kModel,
  kGpuCount,
  kGpuType,
  kTensorParallel,
  kPipelineParallel,
  kDataParallel,
  kExpertParallel,
  kDpAttention,
  kOtherMultiplier,
  kNodes,
  kPrefillGpus,
  kDecodeGpus,
  kDisaggregated,
  kQuantization,
  kPrecision,
  kDtype,
};

/// Whole names are matched, without case or marks, so that gpu_util is no GPU and kv_cache_dtype no dtype of weights.
std::optional<ReplicaLabel> classify_label(const std::string& label) {
  using enum ReplicaLabel;
  static const std::map<std::string, ReplicaLabel> kinds = [] {
    const std::map<ReplicaLabel, std::string_view> names = {
        {kModel, "model modelid modelname modelpath"},
        {kGpuCount,
         "gpus numgpus numgpu ngpus gpucount gpunum numberofgpus totalgpus gpusperreplica acceleratorcount "
         "numaccelerators"},
        {kGpuType, "gpu gputype gpuname gpumodel hw hardware accelerator acceleratortype acceleratorname"},
        {kTensorParallel, "tp tpsize tensorparallel tensorparallelsize tensorparallelism"},
        {kPipelineParallel, "pp ppsize pipelineparallel pipelineparallelsize pipelineparallelism"},
        {kDataParallel, "dp dpsize dataparallel dataparallelsize dataparallelism"},
        {kExpertParallel, "ep epsize expertparallelsize"},
        {kDpAttention, "dpattention enabledpattention dpattn"},
        {kOtherMultiplier,
         "replicas numreplicas replicacount instances numinstances cp cpsize contextparallelsize pcp pcpsize "
         "prefillcontextparallelsize"},
        {kNodes, "nodes nnodes numnodes nodecount"},
        {kPrefillGpus, "numprefillgpu prefillgpus"},
        {kDecodeGpus, "numdecodegpu decodegpus"},
        {kDisaggregated, "disagg disaggregated disaggregationmode"},
        {kQuantization, "quantization quantisation quant"},
        {kPrecision, "precision weightdtype weightsdtype"},
        {kDtype, "dtype torchdtype"}};
    std::map<std::string, ReplicaLabel> all;
    for (const auto& [kind, spellings] : names) {
      for (const std::string& name : split(spellings, ' ')) all[name] = kind;
    }
    return all;
  }();
  const auto found = kinds.find(folded(label));
  return found == kinds.end() || has(label, "%") ? std::nullopt : std::optional(found->second);
}

/// Reads a whole number from `least` to `most`, and nothing else.
Maybe parse_whole_number(std::string_view text, double least, double most) {
  const std::string digits(trim(text));
  char* end = nullptr;
  const double number = std::strtod(digits.c_str(), &end);
  const bool is_whole = !digits.empty() && *end == '\0' && number == std::floor(number);
  return is_whole && number >= least && number <= most ? Maybe(number) : std::nullopt;
}

constexpr double kMostGpusTested = 4096;

/// A text such as "8xH100", "H100 x 8", "H100" or "8".
struct Hardware {
  Maybe count;
  std::string name;
};

Hardware parse_hardware(const std::string& text) {
  if (text.size() > 100) return {};
  if (std::ranges::none_of(text, is_letter) && find_gpu(text) == nullptr)
    return {.count = parse_whole_number(text, 1, kMostGpusTested)};
  // "2x DGX H100" counts machines, and "2x8xH100" has a second factor.
  const auto is_one_gpu = [](std::string_view name) {
    const std::string plain = lower(name);
    const auto is_in_name = [&](const char* mark) { return has(plain, mark); };
    if (std::ranges::any_of(std::array{"dgx", "hgx", "node", "nvl72", " x", "+", "*", "("}, is_in_name)) return false;
    return !gpus_named(name).empty() || (names_one_chip(name) && !is_digit(name[0]));
  };
  const std::string marked = replaced(text, "×", "x");
  for (size_t sign = 0; (sign = marked.find_first_of("xX*:", sign)) != std::string::npos; ++sign) {
    const std::string before(trim(std::string_view(marked).substr(0, sign)));
    const std::string after(trim(std::string_view(marked).substr(sign + 1)));
    if (const Maybe count = parse_whole_number(before, 1, 128); count && is_one_gpu(after)) return {count, after};
    if (const Maybe count = parse_whole_number(after, 1, 128); count && is_one_gpu(before)) return {count, before};
  }
  return {.name = text};
}

/// The labels of one run that describe its replica, by what they mean.
class ReplicaLabels {
 public:
  explicit ReplicaLabels(const Run& run) : is_server_info_(run.tool == "SGLang"), is_sglang_(is_server_info_) {
    for (const auto& [label, value] : run.labels) {
      const std::string word = folded(value);
      if (is_one_of(folded(label), {"framework", "engine", "backend"}) && has(word, "sglang")) is_sglang_ = true;
      const bool is_blank = is_one_of(word, {"", "none", "null", "na", "nan", "unknown", "auto", "false", "no"});
      const auto kind = classify_label(label);
      if (kind && (!is_blank || (kind == kDpAttention && !word.empty()))) values_[*kind].push_back(value);
    }
  }

  [[nodiscard]] TestedReplica read() const {
    TestedReplica replica{
        .model = first(kModel), .gpus = count_gpus(), .gpu = name_gpu(), .weight_dtype = read_dtype()};
    replica.has_unclear_gpus =
        !replica.gpus && (states(kTensorParallel) || states(kGpuCount) || !stated_counts().empty());
    return replica;
  }

 private:
  using enum ReplicaLabel;

  [[nodiscard]] bool states(ReplicaLabel kind) const { return values_.contains(kind); }
  [[nodiscard]] Strings all(ReplicaLabel kind) const { return states(kind) ? values_.at(kind) : Strings(); }
  [[nodiscard]] std::string first(ReplicaLabel kind) const { return states(kind) ? values_.at(kind)[0] : ""; }

  /// A degree of parallelism. It is 1 where none is stated, and unknown where the labels disagree or hold no degree.
  [[nodiscard]] Maybe degree(ReplicaLabel kind) const {
    std::set<Maybe> degrees;
    for (const std::string& value : all(kind)) degrees.insert(parse_whole_number(value, 1, 256));
    if (degrees.empty()) return 1;
    return degrees.size() == 1 ? *degrees.begin() : std::nullopt;
  }

  /// The numbers of GPUs that are written out. A bare number under "gpu" may be an index or a load, and is not one.
  [[nodiscard]] std::set<double> stated_counts() const {
    std::set<double> counts;
    for (const ReplicaLabel kind : {kGpuCount, kGpuType}) {
      for (const std::string& value : all(kind)) {
        const Hardware hardware = parse_hardware(value);
        if (hardware.count && (kind == kGpuCount || !hardware.name.empty())) counts.insert(*hardware.count);
      }
    }
    return counts;
  }

  /// The numbers of GPUs that the degrees of parallelism allow. SGLang's DP attention divides the tensor-parallel GPUs
  /// among its ranks, and any other data parallelism gives each rank GPUs of its own.
  [[nodiscard]] std::set<double> parallel_counts(bool is_count_stated) const {
    const Maybe one_rank = times(degree(kTensorParallel), degree(kPipelineParallel));
    const Maybe all_ranks = times(one_rank, degree(kDataParallel));
    if (!all_ranks || degree(kExpertParallel) > all_ranks) return {};
    if (std::fmod(*degree(kTensorParallel), *degree(kDataParallel)) != 0) return {*all_ranks};
    if (states(kDpAttention))
      return {is_one_of(folded(first(kDpAttention)), {"true", "1", "yes", "on"}) ? *one_rank : *all_ranks};
    if (is_sglang_ || is_count_stated) return {*one_rank, *all_ranks};
    return {*all_ranks};
  }

  /// All the GPUs that served the run's rate.
  [[nodiscard]] Maybe count_gpus() const {
    if (degree(kOtherMultiplier) != 1.0) return std::nullopt;
    if (states(kPrefillGpus) || states(kDecodeGpus)) {
      return plus(parse_whole_number(first(kPrefillGpus), 1, kMostGpusTested),
                  parse_whole_number(first(kDecodeGpus), 0, kMostGpusTested));
    }
    if (states(kDisaggregated) && first(kDisaggregated) != "0") return std::nullopt;
    const std::set<double> stated = stated_counts();
    if (stated.size() > 1) return std::nullopt;
    const Maybe count = stated.empty() ? std::nullopt : Maybe(*stated.begin());
    // Beside several nodes, a count may be of each or of all.
    if (!states(kTensorParallel)) return degree(kNodes) == 1.0 ? count : std::nullopt;
    // A count that the parallelism does not explain may be of the machine, or of several servers.
    const std::set<double> allowed = parallel_counts(count.has_value());
    if (count) return allowed.contains(*count) ? count : std::nullopt;
    return allowed.size() == 1 && !(degree(kNodes) > *allowed.begin()) ? Maybe(*allowed.begin()) : std::nullopt;
  }

  [[nodiscard]] std::string name_gpu() const {
    Strings names;
    for (const ReplicaLabel kind : {kGpuType, kGpuCount}) {
      for (const std::string& value : all(kind)) {
        const std::string name = parse_hardware(value).name;
        const bool is_no_type =
            name.empty() || lower(name).starts_with("cuda") || is_one_of(lower(name), {"gpu", "true", "yes"});
        if (!is_no_type && (kind == kGpuType || names_one_chip(name))) names.push_back(name);
      }
    }
    std::ranges::stable_partition(names, names_one_chip);
    const auto agrees = [&](const std::string& name) { return may_be_same_gpu(name, names[0]); };
    if (names.empty() || !std::ranges::all_of(names, agrees)) return "";
    const Gpu* known = find_gpu(names[0]);
    return known != nullptr ? std::string(known->name) : names[0];
  }

  /// "w8a8" is used for both INT8 and FP8, and "fp4" for both NVFP4 and MXFP4, so they stay unknown.
  static std::optional<Dtype> parse_weight_dtype(const std::string& text) {
    const std::string name = folded(text);
    if (is_one_of(name, {"w8a8fp8", "modeloptfp8"})) return Dtype::kFp8;
    if (name == "w8a8int8") return Dtype::kInt8;
    return is_one_of(name, {"w8a8", "w8a16", "fp8dsmla"}) ? std::nullopt : parse_dtype(name);
  }

  [[nodiscard]] std::optional<Dtype> read_dtype() const {
    if (const auto quantized = parse_weight_dtype(first(kQuantization))) return quantized;
    // A server's own dtype is that of its activations, whatever the checkpoint's weights have.
    if (!states(kPrecision) && is_server_info_) return std::nullopt;
    const auto dtype = parse_weight_dtype(first(states(kPrecision) ? kPrecision : kDtype));
    if (!dtype || is_quantized(*dtype)) return dtype;
    const std::string model = lower(first(kModel));
    const auto is_in_name = [&](const char* mark) { return has(model, mark); };
    const bool may_be_quantized =
        states(kQuantization) ||
        std::ranges::any_of(
            std::array{"fp8", "fp4", "int8", "int4", "awq", "gptq", "w8a", "w4a", "4bit", "8bit", "gguf"}, is_in_name);
    return may_be_quantized ? std::nullopt : dtype;
  }

  std::map<ReplicaLabel, Strings> values_;
  bool is_server_info_;  ///< the labels are SGLang's own arguments
  bool is_sglang_;       ///< the server is SGLang, whichever client measured it
};

}  // namespace

TestedReplica read_tested_replica(const Run& run) { return ReplicaLabels(run).read(); }

bool describes_replica(const std::string& label) { return classify_label(label).has_value(); }

}  // namespace capplan
