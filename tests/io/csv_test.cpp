// Tests the splitting of delimited text, and the numbers in its cells.
#include "capplan/io/csv.h"

#include "capplan/io/cell_numbers.h"
#include "support.h"

namespace capplan::test {

TEST_CASE("a CSV record is split into fields without their quotes and blanks") {
  struct Case {
    std::string text;
    Strings fields;
    size_t lines = 1;
    bool well_quoted = true;
  };
  std::vector<Case> cases = {{"\"a\"x,b\n", {"a", "b"}, 1, false},
                             {"a,\"b\nc\n", {"a", "b\nc"}, 2, false},
                             {"\n", {""}},
                             {" a b ,,c;d\r\n", {"a b", "", "c;d"}},
                             {" \"a,\"\"b\"\"\" ,\"\"\r\n", {"a,\"b\"", ""}},
                             {"5\" disk,\"x\n\ny\"\n", {"5\" disk", "x\n\ny"}, 3}};
  CsvRecord record;
  for (auto& [text, fields, lines, well_quoted] : cases) {
    INFO(text);
    char* const end = text.data() + text.size();
    CHECK(end - read_csv_record(text.data(), end, ',', record) == 0);
    CHECK(Strings(record.fields.begin(), record.fields.end()) == fields);
    CHECK((record.lines == lines && record.well_quoted == well_quoted));
  }
  CHECK(split_csv_line("a,b\t\tc", '\t') == Strings{"a,b", "", "c"});
}

TEST_CASE("delimited text is cut only between whole records") {
  const std::vector<std::pair<std::string, size_t>> cases = {
      {"a,b", 0},        {"a\nb\nc", 4},      {"a\n\"b\nc", 2},  {"a, \"b\n\"\nc", 8}, {"5\" disk\nc", 8},
      {"\"a\"\"\nb", 0}, {"\"a\"\"\"\nb", 6}, {"a\n\"b\n\"", 2}, {"\"\"\n", 3},        {"a;\"b\nc", 5}};
  for (const auto& [text, length] : cases) {
    INFO(text);
    CHECK(measure_whole_csv_records(text, ',') == length);
  }
}

TEST_CASE("each CSV record is visited once, wherever the blocks are cut") {
  const std::string text = "a,\"b\n\"\"c\"\nd,e\nf";
  for (size_t cut = 1; cut < text.size(); ++cut) {
    const Transform transform =
        make_csv_transform(',', [](const CsvRecord& record, std::string_view raw, std::string& output) {
          output += fmt::format("[{}|{}]", record.fields.back(), raw);
        });
    std::string output;
    for (const std::string& block : {text.substr(0, cut), text.substr(cut), std::string(), std::string()}) {
      CHECK(transform(block, output) == block.size());
    }
    CHECK(output == "[b\n\"c|a,\"b\n\"\"c\"\n][e|d,e\n][f|f\n]");
  }
}

TEST_CASE("a number in a cell is read by the style of its file and its column") {
  constexpr double kBad = -1;
  const std::array<NumberStyle, 4> styles = {
      {{}, {.whole = true}, {.decimal_comma = true}, {.decimal_comma = true, .whole = true}}};
  const std::vector<std::pair<std::string, std::array<double, 4>>> cases = {
      {"1,234", {1234, 1234, 1.234, 1234}},    {"1.234", {1.234, 1.234, 1.234, 1234}},
      {"374.000", {374, 374, 374, kBad}},      {"374,000", {374'000, 374'000, 374, 374'000}},
      {"0,125", {0.125, 0.125, 0.125, 0.125}}, {"1234,567", {1234.567, 1234.567, 1234.567, 1234.567}}};
  for (const auto& [text, values] : cases) {
    for (size_t style = 0; style < styles.size(); ++style) {
      INFO(text << " in style " << style);
      const CellNumber cell = read_cell_number(text, styles[style]);
      CHECK((cell.state == CellNumber::State::kNumber ? cell.value : kBad) == values[style]);
    }
  }
}

TEST_CASE("a cell holds a number with a unit, nothing, or something bad") {
  for (const char* text : {"1000000", "1,000,000", "1.000.000", "1 000 000", "1'000'000", "1\u00A0000\u202F000",
                           "1,000,000.0", "1.000.000,0", "1 000 000,0", " 1e6 ", "0,1E+7"}) {
    INFO(text);
    const CellNumber cell = read_cell_number(text, {});
    CHECK((cell.state == CellNumber::State::kNumber && cell.value == 1e6 && cell.unit.empty()));
  }
  for (const auto& [text, unit] : {std::pair("2.5 ms", "ms"), {"2.5 each", "each"}, {"2.5e", "e"}}) {
    CHECK((read_cell_number(text, {}).value == 2.5 && read_cell_number(text, {}).unit == unit));
  }
  for (const char* text : {" ", "-", "NA", "n/a", "#N/A", "NaN", "null", "None", "\\N"}) {
    CHECK(read_cell_number(text, {}).state == CellNumber::State::kMissing);
  }
  for (const char* text : {"x", "-1", ".", "1 00", "1.2.3", "1,00,000", "1,00.5", "1e999", "1e3x"}) {
    INFO(text);
    CHECK(read_cell_number(text, {}).state == CellNumber::State::kBad);
  }
  CHECK(read_cell_number(std::string(64, '1'), {}).state == CellNumber::State::kNumber);
  CHECK(read_cell_number(std::string(65, '1'), {}).state == CellNumber::State::kBad);
}

}  // namespace capplan::test
