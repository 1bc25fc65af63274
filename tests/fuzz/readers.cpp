// Feeds libFuzzer's input to one command as standard input. CAPPLAN_READER chooses which; see CONTRIBUTING.md.
#include <cstdint>
#include <cstdlib>
#include <map>
#include <sstream>
#include <string>
#include <string_view>

#include "capplan/cli/run.h"
#include "capplan/util/text.h"

namespace {

using capplan::Strings;

/// Tells libFuzzer to keep an input out of its corpus.
constexpr int kRejectInput = -1;

const Strings& find_command(const std::string& reader) {
  static const std::string plan = std::string(CAPPLAN_SOURCE) + "/tests/fixtures/format-1/chat.json";
  static const std::map<std::string, Strings> commands = {
      {"log", {"profile", "-", "--max-bad-rows", "100%", "--format", "html"}},
      {"plan", {"-", "--format", "html"}},
      {"actuals", {"check", plan, "-"}},
      {"artifact", {"diff", plan, "-"}},
      {"results", {"capacity", "-", "--ttft", "1s", "--tpot", "50ms", "--attainment", "95%", "--format", "html"}},
      {"config", {"fit", "-", "--gpu", "H100", "--gpus", "2"}}};
  return commands.at(reader);
}

/// Returns whether the command could take the input for a plan or actuals with a `from` key, and so go on to read this
/// machine's files. An artifact has such keys too, but the files that they name are never opened.
bool may_name_files(const std::string& reader, const std::string& input) {
  // Only an input that opens exactly as capplan writes an artifact is sure to be read as one.
  constexpr std::string_view kArtifactOpening = "{\n  \"kind\": \"plan\",\n  \"format_version\"";
  const bool is_artifact = reader == "artifact" && input.starts_with(kArtifactOpening);
  return reader != "log" && !is_artifact && capplan::has(input, "from");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  static const char* const chosen_reader = std::getenv("CAPPLAN_READER");
  const std::string reader = chosen_reader != nullptr ? chosen_reader : "log";
  const std::string input(reinterpret_cast<const char*>(data), size);
  if (may_name_files(reader, input)) return kRejectInput;

  std::istringstream in(input);
  std::ostringstream out;
  std::ostringstream err;
  capplan::Console console{in, out, err};
  capplan::run(find_command(reader), console);

  // Any input may be refused, but none may cause an internal error or get an escape sequence to the terminal.
  const bool has_crashed = err.str().starts_with("capplan: error: internal error");
  if (has_crashed || capplan::has(err.str() + out.str(), "\x1b")) std::abort();
  return 0;
}
