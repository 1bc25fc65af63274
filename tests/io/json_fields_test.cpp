// The descriptions of saved JSON: what they write, what they read back and refuse, and their schemas.
#include "capplan/io/json_fields.h"

#include "capplan/io/json_output.h"
#include "capplan/util/diagnostic.h"
#include "support.h"

namespace capplan::test::json_fields {
namespace {

enum class Color { kRed, kGreen };

struct Point {
  Count x = 0;
  Count y = 0;
};

/// A struct with a member for each way to add a field.
struct Sample {
  bool flag = false;
  std::string word;
  double number = 0;
  double change = 0;
  double later = 7;
  Maybe maybe;
  std::vector<int> indexes;
  Histogram histogram;
  std::string note;
  Maybe amount;
  Maybe later_amount = 0.0;
  MaybeDate date;
  Json anything;
  Color color = Color::kRed;
  Point origin;
  std::optional<Point> target;
  std::vector<Point> points;
  std::vector<Point> table;
};

void describe_point(JsonFields& fields, Point& point) {
  fields.add("x", point.x);
  fields.add("y", point.y, FieldRule::kOptional);
}

void describe_table(JsonFields& fields, std::vector<Point>& rows) {
  fields.add_column("x", rows, &Point::x);
  fields.add_column("y", rows, &Point::y);
}

void describe_sample(JsonFields& fields, Sample& sample) {
  fields.add("flag", sample.flag);
  fields.add("word", sample.word);
  fields.add("number", sample.number);
  fields.add("change", sample.change, FieldRule::kSigned);
  fields.add("later", sample.later, FieldRule::kOptional);
  fields.add("maybe", sample.maybe);
  fields.add("indexes", sample.indexes);
  fields.add("histogram", sample.histogram);
  fields.add_text("note", sample.note);
  fields.add_amount("amount", sample.amount);
  fields.add_amount("later_amount", sample.later_amount, FieldRule::kOptional);
  fields.add_date("date", sample.date);
  fields.add_json("anything", sample.anything, true);
  fields.add_enum("color", sample.color, {"red", "green"});
  fields.add_object("origin", sample.origin, describe_point);
  fields.add_object_or_null("target", sample.target, describe_point);
  fields.add_list("points", sample.points, describe_point);
  fields.add_object("table", sample.table, describe_table);
  fields.write_number("third", sample.number / 3);
}

Json sample_json() {
  return Json::parse(R"({"flag": true, "word": "", "number": 1, "change": -2.5, "later": 3, "maybe": 0.1234567890123,
      "indexes": [0, 4], "histogram": [2, 9, 1, 5, 7, 6], "note": null, "amount": 1e200, "later_amount": 12.34,
      "date": "2026-10-01", "anything": {"a": [1]}, "color": "green", "origin": {"x": -1, "y": 2}, "target": null,
      "points": [{"x": 3, "y": 4}], "table": {"x": [5, 6], "y": [7, 8]}, "third": 0.3333333333})");
}

Sample read_sample(const Json& json) { return fields_from_json(json, "sample", {"file.json"}, describe_sample); }

/// Returns the field that the refusal names, or "" if the JSON is read.
std::string find_damage(const Json& json) {
  try {
    read_sample(json);
    return "";
  } catch (const InputError& error) {
    return split(error.diagnostics().at(0).message, '"').at(1);
  }
}

struct Results {
  Maybe number = 2.0 / 3;
  std::optional<Point> point;
};

void describe_point_results(JsonFields& fields, const Point& point) {
  fields.write_exact("x", point.x);
  fields.write_list("list", std::vector{point}, describe_point);
}

void describe_results(JsonFields& fields, const Results& results) {
  fields.write_number("rounded", results.number);
  fields.write_exact("exact", results.number);
  fields.write_text("text", "");
  fields.write_flag("no", false);
  fields.write_flag("unknown", std::nullopt);
  fields.write_date("date", Date{1});
  fields.write_json("json", 5, {{"const", 5}});
  fields.write_object_or_null("or_null", results.point, describe_point_results);
  fields.write_object_or_blank("or_blank", results.point, describe_point_results);
}

}  // namespace

TEST_CASE("a description reads every kind of field, and writes the same JSON again") {
  Json json = sample_json();
  const Sample sample = read_sample(json);
  CHECK(sample.color == Color::kGreen);
  CHECK(sample.date == Date::parse("2026-10-01"));
  CHECK(sample.table.at(1).y == 8);
  CHECK(sample.histogram.bits == 2);
  CHECK(sample.histogram.largest == 9);
  CHECK(sample.histogram.counts == std::vector<std::uint64_t>{0, 5, 0, 0, 0, 0, 0, 0, 6});
  CHECK(fields_to_json(sample, describe_sample) == json);

  json["target"] = {{"x", 1}, {"y", 1}};
  json["note"] = "a note";
  for (const char* unknown : {"maybe", "amount", "date", "anything"}) json[unknown] = nullptr;
  CHECK(fields_to_json(read_sample(json), describe_sample) == json);
}

TEST_CASE("a saved value of the wrong type or past its limit is refused under its dotted path") {
  struct Case {
    const char* patch;
    std::string damage;
  };
  const std::vector<Case> cases = {
      {R"({"flag": 1})", "flag"},
      {R"({"word": 1})", "word"},
      {R"({"number": "1"})", "number"},
      {R"({"number": -0.001})", "number"},
      {R"({"number": 0})", ""},
      {R"({"number": 1e19})", ""},
      {R"({"number": 1.001e19})", "number"},
      {R"({"change": -1e19})", ""},
      {R"({"change": -1.001e19})", "change"},
      {R"({"later": -1})", "later"},
      {R"({"maybe": -1})", "maybe"},
      {R"({"indexes": 1})", "indexes"},
      {R"({"indexes": [0, -1]})", "indexes"},
      {R"({"indexes": [1000000000]})", ""},
      {R"({"indexes": [1000000001]})", "indexes"},
      {R"({"histogram": []})", "histogram"},
      {R"({"histogram": [6, 0]})", ""},
      {R"({"histogram": [7, 0]})", "histogram"},
      {R"({"histogram": [6, 0, 1]})", "histogram"},
      {R"({"histogram": [1, 0, 100, 1, 27, 1]})", ""},
      {R"({"histogram": [1, 0, 100, 1, 28, 1]})", "histogram"},
      {R"({"note": []})", ""},
      {R"({"amount": 0})", ""},
      {R"({"amount": -1})", "amount"},
      {R"({"amount": 1e300})", ""},
      {R"({"amount": 2e300})", "amount"},
      {R"({"amount": "1"})", "amount"},
      {R"({"date": "2026-02-30"})", "date"},
      {R"({"color": "blue"})", "color"},
      {R"({"origin": 1})", "origin"},
      {R"({"origin": {"x": -1000000000000}})", ""},
      {R"({"origin": {"x": 1000000000001}})", "origin.x"},
      {R"({"target": 1})", "target"},
      {R"({"target": {}})", "target.x"},
      {R"({"points": {}})", "points"},
      {R"({"points": [{"x": 1}, {"y": 1}]})", "points.x"},
      {R"({"table": {"y": [1]}})", "table.y"},
      {R"({"table": {"y": [1, 2, 3]}})", "table.y"},
      {R"({"third": "anything", "unheard_of": 1})", ""},
  };
  for (const Case& example : cases) {
    INFO(example.patch);
    Json json = sample_json();
    json.merge_patch(Json::parse(example.patch));
    CHECK(find_damage(json) == example.damage);
  }
  CHECK(find_damage(Json::array()) == "sample");
}

TEST_CASE("only the fields that are optional, unknown or not read may be missing") {
  const Json whole = sample_json();
  for (const auto& field : whole.items()) {
    Json json = whole;
    json.erase(field.key());
    const bool may_be_missing = is_one_of(field.key(), {"later", "maybe", "note", "later_amount", "target", "third"});
    CHECK(find_damage(json) == (may_be_missing ? "" : field.key()));
  }

  Json old = whole;
  old.erase("later");
  old.erase("later_amount");
  CHECK(read_sample(old).later == 7);
  CHECK_FALSE(read_sample(old).later_amount.has_value());
}

TEST_CASE("any histogram survives being saved") {
  Random random(5);
  for (int bits = 0; bits <= 6; ++bits) {
    Sample sample{.histogram = {.bits = bits}};
    for (int i = 0; i < 200; ++i) sample.histogram.add(static_cast<std::uint64_t>(std::exp2(random.real(0, 62))));
    const Histogram read = read_sample(fields_to_json(sample, describe_sample)).histogram;
    CHECK((read.counts == sample.histogram.counts && read.largest == sample.histogram.largest));
  }
}

TEST_CASE("a description's schema has the type of each field, and requires those that have to be read") {
  const Json schema = fields_schema(describe_sample);
  CHECK(schema["required"] == Json({"flag", "word", "number", "change", "maybe", "indexes", "histogram", "amount",
                                    "date", "anything", "color", "origin", "points", "table"}));
  const Json types = Json::parse(R"({"flag.type": "boolean", "word.type": "string", "number.type": "number",
      "maybe.type": ["number", "null"], "indexes.items.type": "number", "histogram.type": "array",
      "note.type": ["string", "null"], "amount.type": ["number", "null"], "date.type": ["string", "null"],
      "anything": true, "color.type": "string", "origin.required": ["x"], "target.type": ["object", "null"],
      "points.items.type": "object", "table.properties.y.type": "array", "third.type": ["number", "null"]})");
  for (const auto& type : types.items()) {
    INFO(type.key());
    CHECK(at(schema["properties"], type.key()) == type.value());
  }
}

TEST_CASE("fields that are only written are rounded or exact, and null or blank where they are unknown") {
  CHECK(fields_to_json(Results(), describe_results) == Json::parse(R"({"rounded": 0.6666666667,
      "exact": 0.6666666666666666, "text": null, "no": false, "unknown": null, "date": "1970-01-02", "json": 5,
      "or_null": null, "or_blank": {"x": null, "list": []}})"));

  const Json known = fields_to_json({.point = Point{1, 2}}, describe_results);
  CHECK(known["or_null"] == Json::parse(R"({"x": 1, "list": [{"x": 1, "y": 2}]})"));
  CHECK(known["or_blank"] == known["or_null"]);

  const Json schema = fields_schema(describe_results);
  CHECK_FALSE(schema.contains("required"));
  CHECK(at(schema, "properties.json.const") == 5);
  CHECK(at(schema, "properties.no.type") == Json::array({"boolean", "null"}));
  CHECK(at(schema, "properties.or_blank.properties.list.items.type") == "object");
}

}  // namespace capplan::test::json_fields
