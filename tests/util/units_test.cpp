// Tests the parsing of the quantities in plans and flags.
#include "capplan/util/units.h"

#include "support.h"

namespace capplan::test {
namespace {

/// Each case is a list of spellings with | between them, and the exact value of them all.
template <typename Parse>
void check_spellings(Parse parse, const std::vector<std::pair<std::string, double>>& cases) {
  for (const auto& [spellings, value] : cases) {
    for (const std::string& text : split(spellings, '|')) {
      INFO(text);
      CHECK(parse(text).value == value);
    }
  }
}

}  // namespace

TEST_CASE("every spelling of a number is the same double") {
  check_spellings(parse_number, {{"3000000|3_000_000|3,000,000|3e6|3E+6|3e0006|3M|3000k|3000K|03000000", 3e6},
                                 {"0.003B|0.003b|0.000003T|+3\xC2\xA0M|3e3k|300,000.0e1", 3e6},
                                 {"1.1k", 1100},
                                 {"1.3x|1.3X|1.3×| 13e-1 ", 1.3},
                                 {"-.5|−0.5", -0.5}});
  check_spellings([](std::string_view text) { return parse_share(text); },
                  {{"11 %|0.11", 0.11}, {"−4%|-0.04", -0.04}, {"1|100%", 1}, {"150%", 1.5}});
  check_spellings(parse_percentile, {{"99|p99| P99|99%|99th|0.99", 99}, {"p99.9", 99.9}, {"1", 1}, {"0.5%", 0.5}});
}

TEST_CASE("durations are read into seconds and sizes into bytes") {
  check_spellings(parse_duration, {{"0", 0},
                                   {"50000us|50000µs|50ms|50 msec|50 millisecond|50 Milliseconds", 0.05},
                                   {"2s|2sec|2secs|2 second|2 seconds", 2},
                                   {"2m|2min|2mins|2 minute|2 minutes", 120},
                                   {"2h|2H|2hr|2hrs|2 hour|2 hours", 7200},
                                   {"2d|2 day|2 days", 172'800},
                                   {"12w|12wk|12 week|12 weeks", 7'257'600},
                                   {"12mo|12 month|12 months", 31'557'600}});
  check_spellings(parse_size, {{"0", 0},
                               {"8e10B|8e7kB|80000MB|80GB|0.08TB", 8e10},
                               {"1073741824Ki|1073741824KiB|1048576Mi|1048576MiB|1024Gi|1024GiB|1Ti|1TiB", 0x1p40}});
}

TEST_CASE("an ambiguous quantity is refused with what was probably meant") {
  const std::vector<std::pair<ParsedQuantity, std::string>> cases = {{parse_share("15"), "mean 15%?"},
                                                                     {parse_share("2"), "mean 2%?"},
                                                                     {parse_share("-1"), "mean -1%?"},
                                                                     {parse_share("1.15"), "mean 15%, as in"},
                                                                     {parse_share("0.5x"), "mean −50%, as in"},
                                                                     {parse_share("1", true), "1% or 100%"},
                                                                     {parse_share("0.5s"), "15% or 0.15"},
                                                                     {parse_share("1e999"), "exponent"},
                                                                     {parse_number("7,5"), "write 7.5"},
                                                                     {parse_number("1.000,5"), "write 1000.5"},
                                                                     {parse_number("0,125"), "write 0.125"},
                                                                     {parse_number("1,00,000"), "commas out"},
                                                                     {parse_number("7,"), "commas out"},
                                                                     {parse_number("3 000"), "leave them out"},
                                                                     {parse_number("5%"), "not a percentage"},
                                                                     {parse_number("3m"), "write 3 alone"},
                                                                     {parse_percentile("99s"), "like 99"},
                                                                     {parse_duration("500"), "500ms"},
                                                                     {parse_duration("3M"), "mo for months"},
                                                                     {parse_duration("0y"), "use one of"},
                                                                     {parse_size("80"), "80GiB"},
                                                                     {parse_size("80G"), "80GiB"}};
  for (const auto& [parsed, fix] : cases) {
    INFO(fix << " in " << parsed.fix);
    CHECK((!parsed.value && !parsed.problem.empty() && has(parsed.fix, fix)));
  }

  for (const char* text :
       {".nan", "inf", "1e999", "", ".", "1.2.3", "0x10", "1,00", ",100", "1000,000", "1e", "1e00001"}) {
    INFO(text);
    CHECK_FALSE(parse_number(text).value);
  }
}

TEST_CASE("a currency sign is taken from the start or the end of an amount") {
  for (const auto& [amount, sign] : {std::pair("$5", "$"), {"5€", "€"}, {"£5", "£"}, {"5", ""}}) {
    std::string text = amount;
    CHECK(take_currency_sign(text) == sign);
    CHECK(text == "5");
  }
  CHECK((is_sign_for_currency("", "CHF") && is_sign_for_currency("€", "EUR") && is_sign_for_currency("£", "GBP") &&
         is_sign_for_currency("$", "CAD")));
  CHECK_FALSE((is_sign_for_currency("$", "EUR") || is_sign_for_currency("€", "USD")));
  CHECK(currency_for_sign("$") == "USD");
}

}  // namespace capplan::test
