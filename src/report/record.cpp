#include "capplan/report/record.h"

namespace capplan::record {

Json nullable(const char* type) { return {{"type", Json::array({type, "null"})}}; }

Json write_all(const std::vector<Node>& nodes, const void* source) {
  Json object = Json::object();
  for (const Node& node : nodes) object[node.name] = node.write(source);
  return object;
}

void read_all(const std::vector<Node>& nodes, const Json& object, void* target, const std::string& prefix,
              const Refuse& refuse) {
  for (const Node& node : nodes) {
    if (!node.read) continue;
    const auto found = object.find(node.name);
    node.read(node, found == object.end() ? nullptr : &*found, target, prefix + node.name, refuse);
  }
}

void upgrade_all(const std::vector<Node>& nodes, Json& object) {
  if (!object.is_object()) return;
  for (const Node& node : nodes) {
    const auto found = object.find(node.name);
    if (found == object.end()) {
      if (node.default_value) object[node.name] = *node.default_value;
    } else if (node.is_list && found->is_array()) {
      for (Json& item : *found) upgrade_all(node.children, item);
    } else {
      upgrade_all(node.children, *found);
    }
  }
}

Json schema_of_all(const std::vector<Node>& nodes) {
  Json schema = {{"type", "object"}, {"required", Json::array()}, {"properties", Json::object()}};
  for (const Node& node : nodes) {
    Json own = node.schema;
    if (node.is_list) {
      own["items"] = schema_of_all(node.children);
    } else if (!node.children.empty()) {
      own = schema_of_all(node.children);
      own.update(node.schema);
    }
    if (node.default_value) {
      own["default"] = *node.default_value;
    } else {
      schema["required"].push_back(node.name);
    }
    schema["properties"][node.name] = std::move(own);
  }
  return schema;
}

bool read_value(const Json* value, std::string& text) {
  if (value != nullptr) text = text_at(*value, "");
  return true;
}

bool read_value(const Json* value, bool& flag) {
  if (value == nullptr || !value->is_boolean()) return false;
  flag = value->get<bool>();
  return true;
}

bool read_value(const Json* value, Maybe& amount) {
  if (value == nullptr) return false;
  if (value->is_number()) amount = value->get<double>();
  return value->is_null() || (amount >= 0.0 && amount <= 1e300);
}

bool read_value(const Json* value, MaybeDate& date) {
  if (value == nullptr) return false;
  date = Date::parse(text_at(*value, ""));
  return value->is_null() || date;
}

bool read_value(const Json* value, const Json*& unread) {
  unread = value;
  return value != nullptr;
}

}  // namespace capplan::record
