// The only file that knows CLI11.
#include "capplan/cli/run.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "capplan/plan/keys/fields.h"
#include "cli/flag_values.h"

namespace capplan {
namespace cli {
namespace {

using Action = std::function<int(Session&)>;

/// A command's flags. Every option struct lives as long as its action.
struct Parser {
  CLI::App& app;
  OutputOptions& output;
  bool writes_report = false;

  /// One value each time, so that what follows it is not swallowed.
  CLI::Option* repeated(const std::string& flag, Strings& values, const std::string& form,
                        const std::string& help) const {
    return app.add_option(flag, values, help)->type_name(form)->allow_extra_args(false);
  }
  void assignments(Strings& values) const {
    repeated("--set", values, "KEY=VALUE", "Override a key of the plan; null removes it");
  }
  void key(KeyFlags& flags, const std::string& name, const std::string& form, const std::string& help = "") const {
    app.add_option(flag_of(name), flags[name], help.empty() ? find_field(name)->help : help)->type_name(form);
  }
  CLI::Option* optional(const std::string& flag, std::optional<std::string>& value, const std::string& form,
                        const std::string& help) const {
    return app.add_option_function<std::string>(
                  flag, [&value](const std::string& text) { value = text; }, help)
        ->type_name(form);
  }

  void files() const {
    repeated("-o,--output", output.files, "FILE",
             writes_report ? "Write to FILE (.md, .json or .html); may be repeated" : "Write to FILE");
  }
  void verify() const { app.add_flag("--verify", output.verify, "Write nothing, and exit 1 if an -o file is stale"); }
  void report(const std::string& strict = "Exit 1 on a warning") {
    report_without_verify(strict);
    verify();
  }
  void report_without_verify(const std::string& strict) {
    writes_report = true;
    files();
    Strings formats = {"markdown", "json", "html"};
    if (output.has_csv) formats.emplace_back("csv");
    app.add_option("--format", output.format,
                   output.has_csv ? "markdown (the default), json, html, or csv for the spend"
                                  : "markdown (the default), json or html")
        ->type_name("FORMAT")
        ->check(CLI::IsMember(formats).description(""));
    app.add_flag("--strict", output.strict, strict);
  }
  template <typename Target>
  CLI::Option* argument(const std::string& name, Target& target, const std::string& help) const {
    return app.add_option(name, target, help)->type_name("");
  }
};

template <typename Options>
Action action_of(std::shared_ptr<Options> options, int (*command)(Session&, const Options&)) {
  return [options = std::move(options), command](Session& session) { return command(session, *options); };
}

Action define_plan(Parser& parser) {
  const auto options = std::make_shared<PlanOptions>();
  parser.argument("PLAN", options->plan, "A YAML plan, or - for standard input")->required();
  parser.assignments(options->assignments);
  CLI::Option* brief =
      parser.app.add_flag("--brief", parser.output.brief, "Page one alone, as on a terminal; JSON stays whole");
  parser.app.add_flag("--full", parser.output.full, "The workings too, as in a file or a pipe")->excludes(brief);
  parser.output.has_csv = true;
  parser.report();
  return action_of(options, plan_command);
}

Action define_headroom(Parser& parser) {
  const auto options = std::make_shared<HeadroomOptions>();
  parser.argument("PLAN", options->plan, "A YAML plan; it needs no peak")->required();
  CLI::Option* gpus =
      parser.optional("--gpus", options->gpus, "NUMBER", "Ask about so many GPUs, and not the fleet in service");
  parser.optional("--budget", options->budget, "AMOUNT", "Or about what this much a month buys")->excludes(gpus);
  parser.app.add_option("--pool", options->pool, "The pool, in a plan with several")->type_name("NAME");
  parser.assignments(options->assignments);
  parser.report();
  return action_of(options, headroom_command);
}

Action define_diff(Parser& parser) {
  const auto options = std::make_shared<DiffOptions>();
  parser.argument("OLD", options->old_plan, "A plan or its JSON artifact, or -")->required();
  parser.argument("NEW", options->new_plan, "The same")->required();
  parser.app.add_flag("--exit-code", options->exit_code, "Exit 1 if anything changed");
  parser.optional("--max-increase", options->max_increase, "10%|5000",
                  "Exit 1 if the monthly cost rises by more, or cannot be judged");
  parser.optional("--max-commitment-increase", options->max_commitment_increase, "10%|500k",
                  "The same for what the order commits");
  parser.report("Exit 1 on a new warning");
  return action_of(options, diff_command);
}

void define_prometheus(Parser& parser, PrometheusOptions& options) {
  CLI::Option* url = parser.app
                         .add_option("--prometheus", options.url,
                                     "Read the engines' metrics; a bearer token comes from CAPPLAN_PROMETHEUS_TOKEN")
                         ->type_name("URL");
  parser.app.add_option("--from", options.from, "The first day to read, in UTC")->type_name("DATE")->needs(url);
  parser.app.add_option("--to", options.to, "The last day to read")->type_name("DATE")->needs(url);
  parser.repeated("--label", options.labels, "NAME=VALUE", "Only metrics with this label")->needs(url);
  parser.app.add_option("--timeout", options.timeout, "For each query (60s)")->type_name("DURATION")->needs(url);
  parser.repeated("--header", options.headers, "'NAME: VALUE'", "Send this header too, such as X-Scope-OrgID")
      ->needs(url);
}

Action define_check(Parser& parser) {
  const auto options = std::make_shared<CheckOptions>();
  parser.argument("PLAN", options->plan, "A plan, or the JSON artifact that was signed")->required();
  parser.argument("ACTUALS", options->actuals, "Actuals files, request logs or saved profiles");
  define_prometheus(parser, options->prometheus);
  parser.app.add_flag("--write", options->write, "Make the listed edits in the plan file, keeping its comments");
  parser.assignments(options->assignments);
  parser.report("Exit 1 on drift or a warning");
  return action_of(options, check_command);
}

Action define_profile(Parser& parser) {
  const auto options = std::make_shared<ProfileOptions>();
  parser.argument("LOG", options->logs, "CSV, JSON, Parquet or access logs, plain, gzip or zstd; folders, globs or -");
  define_prometheus(parser, options->prometheus);
  parser.repeated("--by", options->by, "COLUMN", "Slice by this column too");
  parser.repeated("--where", options->where, "COLUMN=VALUE", "Only matching rows; VALUE may be a glob");
  parser.repeated("--column", options->columns, "ROLE=NAME", "Roles: " + join(column_roles(), ", "));
  parser.key(options->keys, "traffic.window"_key, "DURATION", "The length of the peak (5m)");
  parser.key(options->keys, "traffic.date_order"_key, "dmy|mdy", "Whether the day or the month comes first");
  parser.key(options->keys, "traffic.time_unit"_key, "s|ms|us|ns|excel", "The unit of numeric times");
  parser.key(options->keys, "traffic.latency_unit"_key, "s|ms|us|ns", "The unit of latencies whose names have none");
  parser.key(options->keys, "traffic.timezone"_key, "ZONE", "The zone of times that name none (UTC)");
  parser.key(options->keys, "traffic.max_bad_rows"_key, "SHARE", "How many rows may be skipped (1%)");
  parser.report();
  return action_of(options, profile_command);
}

Action define_capacity(Parser& parser) {
  const auto options = std::make_shared<CapacityOptions>();
  parser.argument("RESULT", options->results, "Benchmark results of one replica: files, folders or globs")->required();
  for (const std::string_view metric : kMetricKeys)
    parser.key(options->keys, fmt::format("slo.{}", metric), "DURATION");
  parser.key(options->keys, "slo.attainment"_key, "SHARE");
  parser.key(options->keys, "slo.percentile"_key, "NUMBER",
             "Or the percentile at which each limit holds by itself (99).");
  parser.repeated("--where", options->where, "KEY=VALUE",
                  "Only runs with this label, such as model, dataset_name or file");
  parser.repeated("--column", options->columns, "ROLE=NAME",
                  "A column of a table, such as offered_rps=load or p99_ttft_ms=first");
  parser.report();
  return action_of(options, capacity_command);
}

Action define_measure(Parser& parser) {
  constexpr Count kMostBehindARouter = 1000;
  const auto options = std::make_shared<MeasureOptions>();
  parser.argument("PLAN", options->plan, "A plan with an SLO and traffic; it needs no capacity")->required();
  parser
      .repeated("--url", options->urls, "URL",
                "A replica to load; may be repeated. After a 401, OPENAI_API_KEY is sent over HTTPS or to loopback")
      ->required();
  parser.app
      .add_option_function<Count>(
          "--replicas", [options](const Count& replicas) { options->replicas = replicas; },
          "The URL is your router, with this many replicas behind it")
      ->type_name("NUMBER")
      ->check(CLI::Range(Count{1}, kMostBehindARouter).description(""));
  parser.app.add_option("--time", options->time, "The most to spend (24 times traffic.window: 2h)")
      ->type_name("DURATION");
  parser.app.add_option("--pool", options->pool, "The pool to measure, in a plan with several")->type_name("NAME");
  parser.app.add_option("--model", options->model, "The model to ask for, where the server has several")
      ->type_name("NAME");
  parser.repeated("--header", options->headers, "'NAME: VALUE'", "Send this header too; it is never shown or saved");
  parser.app.add_flag("--dry-run", options->dry_run, "Say what would be sent, and send and write nothing");
  parser.assignments(options->assignments);
  parser.report_without_verify("Exit 1 on a warning");
  return action_of(options, measure_command);
}

Action define_fit(Parser& parser) {
  const auto options = std::make_shared<FitOptions>();
  parser.argument("CONFIG", options->config, "A Hugging Face config.json")->required();
  parser.key(options->keys, "replica.gpu"_key, "NAME", "A GPU of the catalogue, such as H100");
  parser.key(options->keys, "replica.gpus"_key, "NUMBER", "GPUs in one replica (1)");
  parser.repeated("--set", options->assignments, "KEY=VALUE",
                  "A key of model or replica, such as model.weight_dtype=fp8");
  parser.report();
  return action_of(options, fit_command);
}

Action define_export(Parser& parser) {
  const auto options = std::make_shared<ExportOptions>();
  parser.argument("PLAN", options->plan, "A plan or its JSON artifact")->required();
  parser.argument("WHAT", options->what, "prometheus-rules or load-test")
      ->required()
      ->check(CLI::IsMember({"prometheus-rules", "load-test"}).description(""));
  parser.assignments(options->assignments);
  parser.files();
  parser.verify();
  return action_of(options, export_command);
}

Action define_init(Parser& parser) {
  const auto options = std::make_shared<InitOptions>();
  parser.argument("EVIDENCE", options->evidence, "Request logs, benchmark results, a config.json, an engine's log");
  parser.repeated("--set", options->assignments, "KEY=VALUE", "Write this key into the plan, such as cost.gpu_hour=3");
  parser.files();
  return action_of(options, init_command);
}

Action define_schema(Parser& parser) {
  const auto what = std::make_shared<std::string>("plan");
  parser
      .argument("WHAT", *what,
                "plan (the default), artifact or profile as JSON Schema; keys or models as a page to read")
      ->check(CLI::IsMember({"plan", "artifact", "profile", "keys", "models"}).description(""));
  parser.files();
  parser.verify();
  return action_of(what, schema_command);
}

struct Command {
  std::string_view name;
  std::string_view usage;
  std::string_view purpose;
  Action (*define)(Parser&);
};

constexpr std::array<Command, 11> kCommands = {{
    {"plan", "PLAN", "Size the fleet, cost it, and say what to order by when", define_plan},
    {"measure", "measure PLAN --url URL", "Find what a replica serves at the SLO, on the plan's traffic",
     define_measure},
    {"headroom", "headroom PLAN", "Say what a fleet, so many GPUs or a budget carries, and until when",
     define_headroom},
    {"diff", "diff OLD NEW", "Say what changed between two plans, and what each change costs", define_diff},
    {"check", "check PLAN ACTUALS...", "Hold a plan against what happened, and plan again", define_check},
    {"profile", "profile LOG...", "Find the peak, lengths and growth in request logs", define_profile},
    {"capacity", "capacity RESULT...", "Find the rate at the SLO in benchmark results", define_capacity},
    {"fit", "fit CONFIG --gpu NAME", "Work out a model's weights and KV pool on some GPUs", define_fit},
    {"export", "export PLAN WHAT", "Write prometheus-rules or a load-test for a plan", define_export},
    {"init", "init [EVIDENCE...]", "Print a plan to start from", define_init},
    {"schema", "schema [WHAT]", "Print the JSON Schema of a plan or an artifact, or its keys", define_schema},
}};

std::string overview() {
  std::string text = "capplan plans GPU capacity for LLM inference from measurements.\n\nUsage:\n";
  for (const Command& command : kCommands) text += fmt::format("  capplan {:<23} {}\n", command.usage, command.purpose);
  return text +
         "\nTo start: capplan init requests.csv -o plan.yaml, then capplan measure, then capplan plan.yaml.\n"
         "Reports go to standard output, or with -o FILE to .md, .json or .html files.\n"
         "Exit codes: 0 done; 1 done, and the answer is no; 2 could not be done.\n"
         "For flags: capplan plan --help, capplan diff --help and so on. Also: capplan --version.\n";
}

/// Only the first argument can name a command.
const Command& take_command(Strings& arguments) {
  const auto named = std::ranges::find(kCommands, arguments[0], &Command::name);
  if (named != kCommands.end()) {
    arguments.erase(arguments.begin());
    return *named;
  }
  Strings names;
  for (const Command& command : kCommands) names.emplace_back(command.name);
  std::error_code error;
  if (const std::string meant = closest(arguments[0], names); !meant.empty() && is_name(arguments[0]) &&
                                                              is_letter(arguments[0][0]) &&
                                                              !std::filesystem::exists(arguments[0], error)) {
    refuse("", fmt::format("\"{}\" is neither a command nor a file", arguments[0]),
           fmt::format("did you mean capplan {}?", meant));
  }
  return kCommands[0];
}

[[noreturn]] void refuse_usage(const CLI::App& app, const CLI::ParseError& error, const Strings& arguments) {
  Strings flags;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  const std::string help = fmt::format("see {} --help", app.get_name());
  for (const std::string& argument : arguments) {
    const std::string flag = argument.substr(0, argument.find('='));
    if (!flag.starts_with("--") || flag == "--" || std::ranges::count(flags, flag) > 0) continue;
    const std::string meant = closest(flag, flags);
    refuse("", "unknown flag " + flag, meant.empty() ? help : fmt::format("did you mean {}?", meant));
  }
  // What is left over is most likely the rest of a header that lacks its quotes.
  const bool has_header =
      std::ranges::any_of(arguments, [](const std::string& one) { return one.starts_with("--header"); });
  if (has_header && dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr)
    refuse("", "there are arguments left over", "put each --header 'NAME: VALUE' in quotes");
  refuse("", error.what(), help);
}

int dispatch(const Strings& all, Console& console, const Redactor& redactor) {
  if (all.empty() || is_one_of(all[0], {"-h", "--help"}) || all == Strings{"help"}) {
    std::ostream& stream = all.empty() ? console.err : console.out;
    stream << overview();
    return all.empty() ? kCouldNotBeDone : kDone;
  }
  if (all[0] == "--version") {
    console.out << "capplan " CAPPLAN_VERSION "\n";
    return kDone;
  }
  Strings arguments = all;
  const Command& command = take_command(arguments);
  CLI::App app(std::string(command.purpose) + ".", fmt::format("capplan {}", command.name));
  app.set_help_flag("-h,--help", "Show this help");
  app.get_formatter()->column_width(34);
  OutputOptions output;
  Parser parser{app, output};
  const Action action = command.define(parser);
  try {
    app.parse(Strings(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    console.out << app.help();
    return kDone;
  } catch (const CLI::ParseError& error) {
    refuse_usage(app, error, arguments);
  }
  Session session(console, redactor, all, output);
  if (parser.writes_report)
    session.expect_report(command.name == "measure" ? "measurement" : std::string(command.name));
  try {
    return action(session);
  } catch (...) {
    session.clear_progress();
    throw;
  }
}

int run_and_report_errors(const Strings& arguments, Console& console, const Redactor& redactor) {
  try {
    return dispatch(arguments, console, redactor);
  } catch (const InputError& error) {
    console.err << error.what();
  } catch (const std::bad_alloc&) {
    console.err << render({{}, "", "out of memory", "give it more memory, or smaller inputs"});
  } catch (const std::filesystem::filesystem_error& error) {
    console.err << render({{error.path1().string()}, "", error.code().message(), "check the path and its permissions"});
  } catch (const std::exception& error) {
    console.err << render({{},
                           "",
                           fmt::format("internal error: {}", error.what()),
                           "please report this, with the command and its inputs"});
  }
  return kCouldNotBeDone;
}

}  // namespace
}  // namespace cli

int run(const Strings& arguments, Console& console) {
  const cli::Redactor redactor(cli::find_secrets(arguments, console));
  cli::RedactedStream err(console.err, redactor);
  Console redacted{console.in,
                   console.out,
                   err,
                   console.out_is_terminal,
                   console.err_is_terminal,
                   console.colour,
                   console.prometheus_token,
                   console.openai_key,
                   console.in_path};
  return cli::run_and_report_errors(arguments, redacted, redactor);
}

}  // namespace capplan
