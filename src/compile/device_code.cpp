#include "compile/device_code.h"

#include "compile/embed_fatbin.h"
#include "compile/words.h"
#include "cuda/object_file.h"
#include "platform/mapped_file.h"

namespace cukiln::compile {

void DeviceCode::read_pass(const std::string& file, const Preprocessed& text,
                           bool asks_for_positions) {
  for (const std::string_view header : text.find_anonymous_namespaces()) {
    namespaces_.anywhere = true;
    namespaces_.outside_toolkit |= !steps_.setting.in_toolkit(header);
  }
  if (namespaces_.anywhere) {
    for (const std::string_view header : text.find_signature_reads()) {
      reads_function_signatures_ = true;
      may_hash_type_names_ |= namespaces_.outside_toolkit && !steps_.setting.in_toolkit(header);
    }
  }
  if (asks_for_positions) return;
  pinnable_.insert(file);
  for (const Step* split : recipe_.with_role(Role::kSplit)) {
    if (split->inputs.front() != file) continue;
    for (const Prototype& prototype : unused_prototypes(text))
      host_prototypes_.emplace(prototype.places.front(), prototype.text);
  }
}

DeviceCode::Built DeviceCode::build(bool positions_matter) {
  cutoff_works_ = passes_self_test(steps_);
  ModuleId module(steps_, namespaces_);
  // The symbols of an LTO object are inside its IR, and a hash of a type's name leaves no trace.
  needs_link_id_ = recipe_.host && !module.is_link_id() &&
                   (may_hash_type_names_ || (recipe_.host->lto && module.may_be_linker_visible()));

  EarlyHost early(steps_, compiler_);
  build_front_ends(module, positions_matter, &early);
  if (!needs_link_id_) finish(&early);

  Built built;
  if (!needs_link_id_ && !module.is_link_id() && recipe_.host && !recipe_.host->lto) {
    auto offsets = inspect_object(module.get_text());
    needs_link_id_ = !offsets;
    if (offsets && !offsets->empty())
      built.renaming = {.offsets = std::move(*offsets), .salt = module.get_salt()};
  }
  if (needs_link_id_) finish_with_link_id(module, positions_matter);
  if (module.is_link_id()) manifest_.bind({kSourceFact});
  built.module_id = module.get_text();
  built.has_random_id = module.is_link_id() && module.is_random();
  return built;
}

void DeviceCode::build_front_ends(const ModuleId& module, bool positions_matter, EarlyHost* early) {
  recipe_.set_module_id(module.get_text());
  std::vector<const Step*> fronts = recipe_.with_role(Role::kDevice);
  fronts.append_range(recipe_.with_role(Role::kSplit));
  side_by_side(fronts, [&](const Step& step) {
    if (step.role == Role::kDevice)
      return build_architecture(step, module, positions_matter, early);
    const std::optional<Messages>& messages = module.get_split_messages();
    messages_of(step) = messages ? *messages : steps_.run_cached(step);
    if (early != nullptr) early->note_done(step);
  });
  if (early != nullptr) early->wait();
  if (warned_of_a_prototype()) {
    host_prototypes_.clear();
    side_by_side(recipe_.with_role(Role::kDevice), [&](const Step& cicc) {
      build_architecture(cicc, module, positions_matter, nullptr);
    });
  }
}

std::optional<std::vector<std::size_t>> DeviceCode::inspect_object(const std::string& id) const {
  const platform::MappedFile object(recipe_.output());
  // A program that reads a type's name may have hashed it at compile time too.
  if (!cuda::is_elf(object.bytes()) ||
      (reads_function_signatures_ && has_id_in_qualified_name(object.bytes(), id)))
    return std::nullopt;
  return find_path_fields(object.bytes(), id);
}

void DeviceCode::finish_with_link_id(ModuleId& module, bool positions_matter) {
  const std::string stable_id = module.get_text();
  module.switch_to_link_id();
  if (std::ranges::all_of(recipe_.with_role(Role::kDevice),
                          [](const Step* cicc) { return allows_id_replacement(*cicc); })) {
    for (const Step& step : recipe_.steps) {
      if (step.role != Role::kSplit && step.role != Role::kDevice && step.role != Role::kAssemble)
        continue;
      replace_id_in_outputs(step, stable_id, module.get_text());
      for (std::string* text : {&messages_of(step).out, &messages_of(step).err})
        *text = replace_all(*text, stable_id, module.get_text());
    }
  } else {
    build_front_ends(module, positions_matter, nullptr);
  }
  finish(nullptr);
}

void DeviceCode::finish(EarlyHost* early) {
  std::string outline;
  for (const Step* fatbin : recipe_.with_role(Role::kFatbin)) {
    messages_of(*fatbin) = steps_.run_cached(*fatbin);
    // With LTO, the assembler runs at link time, when the binary file is gone.
    if (recipe_.host && !recipe_.host->lto) outline = embed_as_binary(fatbin->outputs.front());
  }
  for (const Step* host : recipe_.with_role(Role::kHost)) {
    const auto assembled = early != nullptr ? early->assemble(outline) : std::nullopt;
    messages_of(*host) = assembled ? *assembled : steps_.run(*host).messages;
  }
}

/// Then cicc would have warned of it too.
bool DeviceCode::warned_of_a_prototype() {
  return std::ranges::any_of(recipe_.with_role(Role::kSplit), [&](const Step* split) {
    return std::ranges::any_of(left_out_, [&](const std::string& place) {
      return messages_of(*split).err.contains(place);
    });
  });
}

std::optional<PinnedText> DeviceCode::pin_for(const Step& cicc) {
  const std::string& file = cicc.inputs.front();
  const std::scoped_lock lock(mutex_);
  if (!cutoff_works_ || !ignores_positions(cicc) || !pinnable_.contains(file)) return std::nullopt;
  const platform::MappedFile content(file);
  const Preprocessed text(content.bytes(), steps_.setting);
  std::vector<Prototype> unused;
  if (!host_prototypes_.empty()) unused = unused_prototypes(text);
  // Only what cudafe++ checks can be kept from cicc.
  std::erase_if(unused, [&](const Prototype& prototype) {
    return !host_prototypes_.contains({prototype.places.front(), std::string(prototype.text)});
  });
  for (const Prototype& prototype : unused) left_out_.insert_range(prototype.places);
  return pin(file, text, steps_.setting, unused);
}

void DeviceCode::build_architecture(const Step& cicc, const ModuleId& module, bool positions_matter,
                                    EarlyHost* early) {
  const std::optional<PinnedText> pinned = pin_for(cicc);
  messages_of(cicc) = cutoff_works_ ? compile_device_code(steps_, cicc, pinned ? &*pinned : nullptr)
                                    : steps_.run_cached(cicc);
  if (module.is_in_linkable_device_code(cicc)) needs_link_id_ = true;
  if (early != nullptr && !needs_link_id_) early->note_done(cicc);
  std::vector<const Step*> assemblers = recipe_.with_role(Role::kAssemble);
  std::erase_if(assemblers, [&](const Step* ptxas) {
    return !std::ranges::contains(cicc.outputs, ptxas->inputs.front());
  });
  std::vector<SourceTime> sources;
  if (positions_matter && !assemblers.empty()) sources = source_times(cicc.outputs.front());
  side_by_side(assemblers, [&](const Step& ptxas) {
    messages_of(ptxas) = steps_.run_cached(ptxas, sources);
    if (messages_of(ptxas).err.contains(fs::path(recipe_.output()).filename().native()))
      throw Uncacheable("a message of ptxas names the output");
  });
  const std::scoped_lock lock(mutex_);
  for (const SourceTime& source : sources) manifest_.require_time(source.path, source.seconds);
}

}  // namespace cukiln::compile
