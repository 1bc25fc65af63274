#include <fmt/format.h>

#include "capplan/io/cell_numbers.h"
#include "capplan/io/text_stream.h"
#include "capplan/model/config/read_model.h"
#include "capplan/util/encoding.h"

namespace capplan {
namespace {

using Markers = std::initializer_list<std::string_view>;

/// What follows each `marker` that starts a word, to the end of the text.
std::vector<std::string_view> texts_after(std::string_view text, std::string_view marker) {
  std::vector<std::string_view> texts;
  for (size_t at = 0; (at = text.find(marker, at)) != std::string_view::npos; at += marker.size()) {
    if (at == 0 || !is_letter(marker[0]) || (!is_alnum(text[at - 1]) && text[at - 1] != '_'))
      texts.push_back(text.substr(at + marker.size()));
  }
  return texts;
}

/// The same for a setting, whether it is written as an argument, in a dict or in JSON. A name has no spaces.
std::vector<std::string_view> values_of(std::string_view text, std::string_view marker) {
  if (has(marker, " ")) return texts_after(text, marker);
  std::vector<std::string_view> values;
  for (const std::string_view rest : texts_after(text, marker)) {
    for (const std::string_view sign : {"=", "': ", "\": ", "\":"}) {
      if (!rest.starts_with(sign)) continue;
      values.push_back(rest.substr(sign.size()));
      break;
    }
  }
  return values;
}

/// Those above 0.
std::vector<double> numbers_after(std::string_view text, std::string_view marker) {
  std::vector<double> numbers;
  for (const std::string_view rest : values_of(text, marker)) {
    const size_t end = rest.substr(0, 30).find_first_not_of("0123456789,.");
    if (end == std::string_view::npos) continue;  // cut off inside the number
    std::string_view digits = rest.substr(0, end);
    while (digits.ends_with(',') || digits.ends_with('.')) digits.remove_suffix(1);
    if (const CellNumber number = read_cell_number(digits, {}); number.value > 0) numbers.push_back(number.value);
  }
  return numbers;
}

Maybe least_after(std::string_view text, Markers markers) {
  for (const std::string_view marker : markers) {
    if (const auto numbers = numbers_after(text, marker); !numbers.empty()) return std::ranges::min(numbers);
  }
  return std::nullopt;
}

/// The last value of the first of these settings that the log has, without its quotes.
std::string word_of(std::string_view text, Markers names) {
  for (const std::string_view name : names) {
    const auto values = values_of(text, name);
    if (values.empty()) continue;
    std::string_view value = values.back().substr(0, 200);
    if (value.starts_with('\'') || value.starts_with('"')) value.remove_prefix(1);
    return valid_utf8(value.substr(0, value.find_first_of("'\",)} \r\n")));
  }
  return "";
}

/// Whether the last start failed for want of room for any pool.
bool had_no_room(std::string_view text) {
  const auto last_of = [&](Markers markers) {
    size_t last = 0;
    for (const std::string_view marker : markers) last = std::max(last, text.rfind(marker) + 1);
    return last;
  };
  const size_t failure = last_of(
      {"KV cache memory: -", "KV cache memory: 0.00", "KV cache memory: 0.0 ", "KV cache size: 0 ", "# GPU blocks: 0,",
       "max_total_num_tokens=-", "max_total_num_tokens=0,", "No available memory for the cache", "Not enough memory."});
  return failure > 0 &&
         !least_after(text.substr(failure), {"GPU KV cache size: ", "max_total_num_tokens", "# GPU blocks: "});
}

/// The lines that can matter. A server's log may run to gigabytes after its start.
std::string lines_of_interest(const InputFile& file, size_t most_bytes) {
  const auto stream = open_text(file);
  std::string kept;
  for (size_t read = 0; read < most_bytes && kept.size() < 16 * kMiB;) {
    std::string_view block = stream->peek(kMiB);
    if (block.empty()) break;
    if (block.size() == kMiB && has(block, "\n")) block = block.substr(0, block.rfind('\n') + 1);
    for (const std::string& line : split(block, '\n')) {
      const bool matters =
          std::ranges::any_of(Markers{"KV cache", "blocks: ", "max_total_num_tokens", "p_size", "parallel_size",
                                      "block_size", "max_seq_len=", "Maximum concurrency", "non-default args",
                                      "available memory for", "Not enough memory."},
                              [&](std::string_view marker) { return has(line, marker); });
      if (matters) kept += line + (block.ends_with(line) ? "" : "\n");
    }
    stream->skip(block.size());
    read += block.size();
  }
  return kept;
}

/// With attention in data-parallel ranks, SGLang's tp_size counts the GPUs of all ranks.
void read_parallelism(std::string_view text, EngineLog& log) {
  log.pipeline_parallel = least_after(text, {"pipeline_parallel_size", "pp_size"});
  const double attention_ranks = least_after(text, {"attn_dp_size"}).value_or(1);
  log.data_parallel = std::max(attention_ranks, least_after(text, {"data_parallel_size", "dp_size"}).value_or(1));
  Maybe tensor_parallel = least_after(text, {"tensor_parallel_size", "tp_size"});
  if (!tensor_parallel && log.data_parallel > 1) tensor_parallel = 1;
  const bool counts_all = attention_ranks > 1 || lower(word_of(text, {"enable_dp_attention"})) == "true";
  log.gpus = times(tensor_parallel, log.pipeline_parallel.value_or(1) * (counts_all ? 1 : log.data_parallel));
}

EngineLog engine_log_of(std::string_view text) {
  const double block = least_after(text, {"block_size"}).value_or(16);
  EngineLog log{.is_sglang = has(text, "max_total_num_tokens") || has(text, "server_args="),
                .model = word_of(text, {"model_path", "model"})};
  log.tokens = either(least_after(text, {"GPU KV cache size: ", "max_total_num_tokens"}),
                      times(least_after(text, {"# GPU blocks: ", "# cuda blocks: ", "# rocm blocks: "}), block));
  log.bytes_per_gpu = times(least_after(text, {"Available KV cache memory: "}), kGiB);
  for (const std::string_view rest : texts_after(text, "Maximum concurrency for ")) {
    const std::string line = "for " + std::string(rest.substr(0, std::min<size_t>(rest.find('\n'), 80)));
    const Maybe context = least_after(line, {"for "});
    const Maybe requests = least_after(line, {"per request: "});
    if (!context || !requests ||
        (log.concurrency && times(log.concurrency, log.concurrency_context) <= *context * *requests))
      continue;
    log.concurrency = requests;
    log.concurrency_context = context;
  }
  if (had_no_room(text)) {
    log.tokens = log.concurrency = std::nullopt;
    log.bytes_per_gpu = 0;
  }
  read_parallelism(text, log);
  log.max_context = least_after(text, {"max_seq_len", "context_len"});
  log.memory_utilization = least_after(text, {"gpu_memory_utilization", "mem_fraction_static"});
  log.weight_dtype = parse_dtype(word_of(text, {"quantization"}));
  log.kv_dtype = parse_dtype(word_of(text, {"kv_cache_dtype"}));
  log.kv_dtype_is_auto = word_of(text, {"kv_cache_dtype"}) == "auto";
  return log;
}

}  // namespace

EngineLog read_engine_log(const InputFiles& files) {
  std::string text;
  for (const InputFile& file : files) text += lines_of_interest(file, 256 * kMiB);
  EngineLog log = engine_log_of(text);
  if (!log.tokens && !log.bytes_per_gpu && !log.concurrency) {
    refuse(files[0].path, "found no KV cache size in the first 256 MiB of this log",
           "give a start-up log with \"GPU KV cache size\" (vLLM) or \"max_total_num_tokens\" (SGLang), or type "
           "replica.kv_tokens");
  }
  for (const char* marker : {"tensor_parallel_size", "tp_size", "data_parallel_size", "dp_size"}) {
    if (const auto sizes = numbers_after(text, marker);
        !sizes.empty() && std::ranges::max(sizes) != std::ranges::min(sizes)) {
      refuse(files[0].path, "the engine starts with different numbers of GPUs in this log, which is ambiguous",
             "keep the start of one deployment");
    }
  }
  return log;
}

bool looks_like_engine_log(const InputFile& file) {
  const EngineLog log = engine_log_of(lines_of_interest(file, 4 * kMiB));
  return log.tokens || (log.bytes_per_gpu && log.gpus) || log.bytes_per_gpu > 0.0;
}

}  // namespace capplan
