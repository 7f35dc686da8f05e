// The JSON library, made to check the integers that it reads. It would cast, and so read 4294967296
// or 0.5 as 0. Nothing may include it otherwise, since the check has to be declared first.
#pragma once
#include <concepts>
#include <nlohmann/adl_serializer.hpp>
#include <utility>

template <std::integral Number>
  requires(!std::same_as<Number, bool>)
struct nlohmann::adl_serializer<Number> {
  template <class Value>
  static void to_json(Value& value, Number number) {
    nlohmann::to_json(value, number);
  }

  template <class Value>
  static void from_json(const Value& value, Number& number) {
    const auto* natural = value.template get_ptr<const typename Value::number_unsigned_t*>();
    const auto* integer = value.template get_ptr<const typename Value::number_integer_t*>();
    const bool fits = natural != nullptr ? std::in_range<Number>(*natural)
                                         : integer != nullptr && std::in_range<Number>(*integer);
    if (!fits && value.is_number())
      throw Value::out_of_range::create(406, value.dump() + " is no integer in range", &value);
    nlohmann::from_json(value, number);
  }
};

#include <nlohmann/json.hpp>
