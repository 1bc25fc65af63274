#include "benchmarks/tested_replica.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <initializer_list>
#include <map>
#include <set>

#include "capplan/model/gpus.h"

namespace capplan {
namespace {

// Larger numbers than these are taken to mean something else.
constexpr double kMostGpusTested = 4096;
constexpr double kMostGpusInName = 128;
constexpr double kHighestDegree = 256;

/// What a label says about the replica.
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

std::map<std::string, ReplicaLabel> index_label_spellings() {
  using enum ReplicaLabel;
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

  std::map<std::string, ReplicaLabel> kinds;
  for (const auto& [kind, spellings] : names) {
    for (const std::string& name : split(spellings, ' ')) kinds[name] = kind;
  }
  return kinds;
}

/// Whole names are matched, without case or marks, so that gpu_util is no GPU and kv_cache_dtype no dtype of weights.
std::optional<ReplicaLabel> classify_label(const std::string& label) {
  static const std::map<std::string, ReplicaLabel> kinds = index_label_spellings();
  const auto found = kinds.find(normalize_name(label));
  if (found == kinds.end() || has(label, "%")) return std::nullopt;
  return found->second;
}

bool has_any_mark(std::string_view text, std::initializer_list<std::string_view> marks) {
  return std::ranges::any_of(marks, [&](std::string_view mark) { return has(text, mark); });
}

/// Reads a whole number from `least` to `most`, and nothing else.
Maybe parse_whole_number(std::string_view text, double least, double most) {
  const std::string digits(trim(text));
  char* end = nullptr;
  const double number = std::strtod(digits.c_str(), &end);
  const bool is_whole = !digits.empty() && *end == '\0' && number == std::floor(number);
  if (!is_whole || number < least || number > most) return std::nullopt;
  return number;
}

/// The parts of a text such as "8xH100", "H100 x 8", "H100" or "8".
struct Hardware {
  Maybe count;
  std::string name;
};

/// Whether the name is that of a single GPU. In "2x DGX H100" it is a machine's, and "2x8xH100" has a second factor.
bool is_single_gpu_name(std::string_view name) {
  if (has_any_mark(lower(name), {"dgx", "hgx", "node", "nvl72", " x", "+", "*", "("})) return false;
  return !find_matching_gpus(name).empty() || (names_one_chip(name) && !is_digit(name[0]));
}

Hardware parse_hardware(const std::string& text) {
  constexpr size_t kLongestText = 100;
  if (text.size() > kLongestText) return {};
  const bool is_bare_number = std::ranges::none_of(text, is_letter) && find_gpu(text) == nullptr;
  if (is_bare_number) return {.count = parse_whole_number(text, 1, kMostGpusTested)};

  // A name such as MI300X has an "x" of its own, so each possible multiplication sign is tried.
  const std::string plain = replace_all(text, "×", "x");
  for (size_t sign = 0; sign < plain.size(); ++sign) {
    if (!has("xX*:", plain.substr(sign, 1))) continue;
    const std::string before(trim(std::string_view(plain).substr(0, sign)));
    const std::string after(trim(std::string_view(plain).substr(sign + 1)));

    const Maybe count_before = parse_whole_number(before, 1, kMostGpusInName);
    if (count_before && is_single_gpu_name(after)) return {count_before, after};
    const Maybe count_after = parse_whole_number(after, 1, kMostGpusInName);
    if (count_after && is_single_gpu_name(before)) return {count_after, before};
  }
  return {.name = text};
}

/// "w8a8" is used for both INT8 and FP8, and "fp4" for both NVFP4 and MXFP4, so they stay unknown.
std::optional<Dtype> parse_weight_dtype(const std::string& text) {
  const std::string name = normalize_name(text);
  if (is_one_of(name, {"w8a8fp8", "modeloptfp8"})) return Dtype::kFp8;
  if (name == "w8a8int8") return Dtype::kInt8;
  if (is_one_of(name, {"w8a8", "w8a16", "fp8dsmla"})) return std::nullopt;
  return parse_dtype(name);
}

/// The labels of one run that describe its replica, by what they mean.
class ReplicaLabels {
 public:
  explicit ReplicaLabels(const Run& run) : is_server_info_(run.tool == "SGLang"), is_sglang_(is_server_info_) {
    for (const auto& [label, value] : run.labels) {
      const std::string word = normalize_name(value);
      if (is_one_of(normalize_name(label), {"framework", "engine", "backend"}) && has(word, "sglang"))
        is_sglang_ = true;

      const std::optional<ReplicaLabel> kind = classify_label(label);
      if (!kind || word.empty()) continue;
      // For DP attention, "false" is an answer. For any other label it means that nothing was set.
      const bool is_unset = is_one_of(word, {"none", "null", "na", "nan", "unknown", "auto", "false", "no"});
      if (!is_unset || kind == kDpAttention) values_[*kind].push_back(value);
    }
  }

  [[nodiscard]] TestedReplica read() const {
    TestedReplica replica{
        .model = first_value(kModel), .gpus = count_gpus(), .gpu = name_gpu(), .weight_dtype = read_dtype()};
    const bool mentions_count = is_stated(kTensorParallel) || is_stated(kGpuCount) || !list_stated_counts().empty();
    replica.has_unclear_gpus = mentions_count && !replica.gpus;
    return replica;
  }

 private:
  using enum ReplicaLabel;

  [[nodiscard]] bool is_stated(ReplicaLabel kind) const { return values_.contains(kind); }
  [[nodiscard]] Strings all_values(ReplicaLabel kind) const { return is_stated(kind) ? values_.at(kind) : Strings(); }
  [[nodiscard]] std::string first_value(ReplicaLabel kind) const { return is_stated(kind) ? values_.at(kind)[0] : ""; }

  /// Returns a degree of parallelism. It is 1 if none is stated, and unknown if the labels disagree or hold no degree.
  [[nodiscard]] Maybe degree(ReplicaLabel kind) const {
    std::set<Maybe> degrees;
    for (const std::string& value : all_values(kind)) degrees.insert(parse_whole_number(value, 1, kHighestDegree));
    if (degrees.empty()) return 1;
    if (degrees.size() > 1) return std::nullopt;
    return *degrees.begin();
  }

  /// Returns the numbers of GPUs that are written out. A bare number under "gpu" may be an index or a load, and is left
  /// out.
  [[nodiscard]] std::set<double> list_stated_counts() const {
    std::set<double> counts;
    for (const ReplicaLabel kind : {kGpuCount, kGpuType}) {
      for (const std::string& value : all_values(kind)) {
        const Hardware hardware = parse_hardware(value);
        if (hardware.count && (kind == kGpuCount || !hardware.name.empty())) counts.insert(*hardware.count);
      }
    }
    return counts;
  }

  /// Returns the numbers of GPUs that the degrees of parallelism allow. SGLang's DP attention divides the
  /// tensor-parallel GPUs among its ranks, and any other data parallelism gives each rank GPUs of its own.
  [[nodiscard]] std::set<double> list_parallel_counts(bool is_count_stated) const {
    const Maybe one_rank = times(degree(kTensorParallel), degree(kPipelineParallel));
    const Maybe all_ranks = times(one_rank, degree(kDataParallel));
    if (!all_ranks || degree(kExpertParallel) > all_ranks) return {};

    const bool ranks_can_share = std::fmod(*degree(kTensorParallel), *degree(kDataParallel)) == 0;
    if (!ranks_can_share) return {*all_ranks};
    if (is_stated(kDpAttention)) {
      const bool has_dp_attention = is_one_of(normalize_name(first_value(kDpAttention)), {"true", "1", "yes", "on"});
      return {has_dp_attention ? *one_rank : *all_ranks};
    }
    if (is_sglang_ || is_count_stated) return {*one_rank, *all_ranks};
    return {*all_ranks};
  }

  /// Returns the number of all the GPUs that served the run's rate.
  [[nodiscard]] Maybe count_gpus() const {
    if (degree(kOtherMultiplier) != 1.0) return std::nullopt;
    if (is_stated(kPrefillGpus) || is_stated(kDecodeGpus)) {
      return plus(parse_whole_number(first_value(kPrefillGpus), 1, kMostGpusTested),
                  parse_whole_number(first_value(kDecodeGpus), 0, kMostGpusTested));
    }
    if (is_stated(kDisaggregated) && first_value(kDisaggregated) != "0") return std::nullopt;

    const std::set<double> stated_counts = list_stated_counts();
    if (stated_counts.size() > 1) return std::nullopt;
    if (stated_counts.empty()) return count_gpus_by_parallelism();
    return confirm_stated_count(*stated_counts.begin());
  }

  [[nodiscard]] Maybe count_gpus_by_parallelism() const {
    if (!is_stated(kTensorParallel)) return std::nullopt;
    const std::set<double> counts = list_parallel_counts(/*is_count_stated=*/false);
    if (counts.size() != 1 || degree(kNodes) > *counts.begin()) return std::nullopt;
    return *counts.begin();
  }

  /// A count that the parallelism does not explain may be of the machine, or of several servers. Without any
  /// parallelism, a count beside several nodes may be of each node or of all.
  [[nodiscard]] Maybe confirm_stated_count(double count) const {
    bool is_confirmed = degree(kNodes) == 1.0;
    if (is_stated(kTensorParallel)) is_confirmed = list_parallel_counts(/*is_count_stated=*/true).contains(count);
    if (!is_confirmed) return std::nullopt;
    return count;
  }

  [[nodiscard]] Strings list_gpu_names() const {
    Strings names;
    for (const ReplicaLabel kind : {kGpuType, kGpuCount}) {
      for (const std::string& value : all_values(kind)) {
        const std::string name = parse_hardware(value).name;
        if (lower(name).starts_with("cuda") || is_one_of(lower(name), {"", "gpu", "true", "yes"})) continue;
        if (kind == kGpuType || names_one_chip(name)) names.push_back(name);
      }
    }
    return names;
  }

  /// Returns the type of the GPUs, or "" if the labels name none or disagree.
  [[nodiscard]] std::string name_gpu() const {
    Strings names = list_gpu_names();
    if (names.empty()) return "";

    // The name of a chip is preferred to that of a machine.
    std::ranges::stable_partition(names, names_one_chip);
    const auto agrees = [&](const std::string& name) { return may_be_same_gpu(name, names[0]); };
    if (!std::ranges::all_of(names, agrees)) return "";

    if (const Gpu* known = find_gpu(names[0])) return std::string(known->name);
    return names[0];
  }

  [[nodiscard]] std::optional<Dtype> read_dtype() const {
    if (const auto quantized = parse_weight_dtype(first_value(kQuantization))) return quantized;
    // A server's own dtype is that of its activations, whatever the checkpoint's weights have.
    if (!is_stated(kPrecision) && is_server_info_) return std::nullopt;

    const auto dtype = parse_weight_dtype(first_value(is_stated(kPrecision) ? kPrecision : kDtype));
    if (!dtype || is_quantized(*dtype)) return dtype;

    // Beside any sign of quantization, a full precision is probably that of the activations too.
    const bool is_named_as_quantized =
        has_any_mark(lower(first_value(kModel)),
                     {"fp8", "fp4", "int8", "int4", "awq", "gptq", "w8a", "w4a", "4bit", "8bit", "gguf"});
    if (is_stated(kQuantization) || is_named_as_quantized) return std::nullopt;
    return dtype;
  }

  std::map<ReplicaLabel, Strings> values_;
  bool is_server_info_;  ///< The labels are SGLang's own arguments.
  bool is_sglang_;       ///< The server is SGLang, whichever client measured it.
};

}  // namespace

TestedReplica read_tested_replica(const Run& run) { return ReplicaLabels(run).read(); }

bool is_replica_label(const std::string& label) { return classify_label(label).has_value(); }

}  // namespace capplan
