// What is judged of a log as a whole, and what the passes over it report.
#include "logs/log_checks.h"
#include "logs/chunk_reader.h"

namespace capplan::test {

TEST_CASE("a small or very distant group of days is a stray") {
  for (const auto& [rows_by_day, first, last] :
       std::vector<std::tuple<std::map<Count, double>, Count, Count>>{{{{5, 1}}, 5, 5},
                                                                      {{{0, 1}, {183, 90}}, 0, 183},
                                                                      {{{0, 1}, {184, 90}}, 184, 184},
                                                                      {{{0, 45}, {1, 45}, {900, 30}}, 0, 900},
                                                                      {{{0, 45}, {1, 45}, {900, 29}}, 0, 1},
                                                                      {{{0, 80}, {7300, 90}}, 0, 7300},
                                                                      {{{0, 80}, {7301, 90}}, 7301, 7301}}) {
    CHECK(logs::find_main_days(rows_by_day) == std::pair(first, last));
  }
}

TEST_CASE("rows look like steps if they are evenly spaced or lie on a coarse grid") {
  struct Case {
    logs::Spacing spacing;
    double rows;
    bool has_tokens, expected;
  };
  for (const Case& test : std::vector<Case>{{{9, 5, 0.8, 1}, 9, false, true},
                                            {{9, 5, 0.79, 1}, 9, false, false},
                                            {{9, 4, 1, 1}, 9, false, false},
                                            {{9, 30, 1, 1}, 9, true, true},
                                            {{9, 29, 1, 1}, 9, true, false},
                                            {{8, 60, 0.5, 60}, 160, true, true},
                                            {{8, 60, 0.5, 60}, 161, true, false},
                                            {{7, 60, 0.5, 60}, 7, true, false},
                                            {{8, 59, 0.5, 59}, 8, true, false},
                                            {{8, 300, 0.5, 300}, 999, true, true},
                                            {{8, 299, 0.5, 299}, 999, true, false}}) {
    CHECK(logs::looks_like_steps(test.spacing, test.rows, test.has_tokens) == test.expected);
  }
}

TEST_CASE("bad rows are refused above their limit, which a cut-off last line does not count against") {
  static constexpr logs::Problem kProblem{"wrong", "mend it"};
  const auto refusal = [](std::uint64_t good, std::uint64_t bad, std::uint64_t cut_off) {
    logs::ScanResult scan{.notes = {.good = good, .bad = bad, .cut_off = cut_off, .first_bad = {{0, 0, 0, &kProblem}}},
                          .bad_rows = {{"log", 7, "wrong"}}};
    return catch_log_refusal([&] { logs::check_bad_rows(scan, {{"log"}}, 0.1); });
  };
  CHECK(refusal(9, 1, 0).empty());
  CHECK(refusal(8, 2, 1).empty());
  CHECK(has(refusal(8, 1, 0), "--max-bad-rows 12%"));
  CHECK(refusal(0, 1, 1) == "7: bad row: wrong; mend it");
}

TEST_CASE("the notes of two threads add up, and keep the earliest bad rows") {
  logs::PassNotes notes{
      .good = 1, .bad = 4, .first_bad = {{0, 2, 0}, {0, 2, 1}, {1, 0, 0}, {1, 0, 1}}, .unreadable = 1};
  notes.first_unreadable = {0, 2, 5};
  logs::PassNotes other{.good = 2, .bad = 2, .cut_off = 1, .first_bad = {{0, 1, 9}, {0, 3, 0}}, .unreadable = 2};
  other.first_unreadable = {0, 1, 8};
  other.has_steps = other.assumed_utc = other.date_order.month_first = true;
  other.in_repeated_hour = 7;
  notes.add(other);
  notes.add({});

  std::vector<size_t> chunks;
  chunks.reserve(notes.first_bad.size());
  for (const logs::Rejection& rejection : notes.first_bad) chunks.push_back(rejection.chunk);
  CHECK(chunks == std::vector<size_t>{1, 2, 2, 3, 0});
  CHECK(std::vector<size_t>{notes.good, notes.bad, notes.cut_off, notes.unreadable, notes.in_repeated_hour,
                            notes.first_unreadable->line} == std::vector<size_t>{3, 6, 1, 3, 7, 8});
  CHECK(std::vector{notes.has_steps, notes.assumed_utc, notes.date_order.month_first, notes.date_order.day_first,
                    notes.has_requests} == std::vector{true, true, true, false, false});
}

TEST_CASE("a bad row is named by its line, or by its record, whichever chunk it is in") {
  const Folder folder;
  std::string table = "title\ntime\n";
  std::string array = "[";
  for (int row = 1; row <= 300; ++row) {
    const std::string time = row == 250 ? "\"soon\"" : std::to_string(kLogStart + row);
    table += time + "\n";
    array += "{\"time\":" + time + "},";
  }
  double bytes = 0;
  const LogReadTuning machine{
      .threads = 3, .chunk_bytes = 100, .progress = [&](auto& /*file*/, double read) { bytes = read; }};
  const auto find_bad_row = [&](const std::string& text) {
    return read_logs({InputFile::at(folder.write("log", text))}, {}, {{}}, machine).profiles[0]->bad_rows.at(0);
  };
  CHECK(find_bad_row(table).line == 252);
  CHECK(bytes == table.size() - 11);
  CHECK(find_bad_row(array + "]").problem.starts_with("record 250: "));
}

TEST_CASE("a log is refused for mixed forms, mixed date orders, a missing column or a lack of rows") {
  const Folder folder;
  struct Case {
    std::string log, refusal;
    LogOptions options;
  };
  for (const Case& expected :
       std::vector<Case>{{"{\"time\":@1}\n{\"time\":@2,\"requests\":5}\n", "and the rollups separately"},
                         {"time\n13/04/2026\n04/14/2026\n", "some dates have the day first"},
                         {"time\n", "has no requests"},
                         {"time\n@1\n", "`by` or `where`", {.by = {"zone"}}},
                         {"{\"time\":@1}\n", "the name in --column", {.columns = {{"model", "engine"}}}}}) {
    const InputFile file = InputFile::at(folder.write("log", replace_all(expected.log, "@", "179081280")));
    CHECK(has(catch_log_refusal([&] { read_logs({file}, expected.options, {{}}); }), expected.refusal));
  }
}

TEST_CASE("the notes in a folder of logs are passed over, and are not taken for logs") {
  const Folder folder;
  for (const char* name : {"README", "notes.md", "_SUCCESS"}) folder.write(name, "Exported on Monday: see the wiki\n");
  folder.write("log.csv", "date\n2026-10-01\n");
  CHECK(read_logs(expand_path("", folder.path()), {}, {{}}).profiles[0]->files == Strings{"log.csv"});
  CHECK(looks_like_log(InputFile::at(folder.path("log.csv"))));
  CHECK_FALSE(looks_like_log(InputFile::at(folder.path("README"))));
}

}  // namespace capplan::test
