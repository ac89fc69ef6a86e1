#include "layer/hook/call.h"

#include <stdexcept>

#include "support/os/memory.h"
#include "support/report/cl_names.h"
#include "support/report/reporter.h"

namespace clsan {
namespace {

std::string NumberText(const Call& call, const Param& param) {
  const uintptr_t word = call.word(param);
  if (param.name == "map_flags") return MapFlagNames(word);
  if (param.name == "flags" && !call.signature.is_command) return MemFlagNames(word);
  const bool is_constant =
      param.name == "param_name" || param.name.ends_with("_mode") || param.name == "image_type";
  return is_constant ? ConstantName(static_cast<int64_t>(word)) : std::to_string(word);
}

std::string SizesText(const Call& call, const Param& param) {
  size_t count = param.name.ends_with("origin") || param.name == "region" ? 3 : 0;
  if (const Param* dimensions = call.signature.FindParam("work_dim"))
    count = std::min<size_t>(call.word(*dimensions), 3);
  const auto* sizes = call.As<const size_t*>(param);
  return count ? fmt::format("{{{}}}", fmt::join(sizes, sizes + count, ", "))
               : fmt::format("{}", fmt::ptr(sizes));
}

std::string ArgumentText(const Call& call, const Param& param) {
  using Type = Param::Type;
  if (param.type == Type::kNumber) return NumberText(call, param);
  if (param.type == Type::kSigned) return std::to_string(static_cast<intptr_t>(call.word(param)));
  const auto* pointer = call.As<const void*>(param);
  if (!pointer) return "NULL";
  if (const Object* object = param.type == Type::kHandle ? call.FindAny(pointer) : nullptr)
    return object->Name();
  if (!IsMapped(pointer, 1)) return fmt::format("{}", pointer);
  if (param.type == Type::kText) return fmt::format("\"{:.200}\"", call.As<const char*>(param));
  if (param.type == Type::kSizes) return SizesText(call, param);
  if (param.type == Type::kImageFormat) return FormatName(*call.As<const cl_image_format*>(param));
  if (param.type != Type::kImageDesc) return fmt::format("{}", pointer);
  const auto& desc = *call.As<const cl_image_desc*>(param);
  return fmt::format("{{{}, width {}, height {}, depth {}, array size {}, row pitch {}, slice pitch {}}}",
                     ConstantName(desc.image_type), desc.image_width, desc.image_height, desc.image_depth,
                     desc.image_array_size, desc.image_row_pitch, desc.image_slice_pitch);
}

}  // namespace

void Call::HandleMishap() {
  if (forwarded && !succeeded()) {
    Attempt([this] {
      RunUnlessStopped(Stretch::kFailure);
      ExplainFailure();
    });
  }
  for (const Step& step : signature.StepsOf(Stretch::kMishap)) Attempt([&] { step(*this); });
}

void Call::RunCompletionSteps() {
  for (const Step& step : signature.StepsOf(Stretch::kCompletion)) step(*this);
}

Finding& Call::Add(bool certain, const Rule& rule, fmt::string_view format, fmt::format_args args) {
  if (certain && unknown_part) unjudged_ = &rule;
  Findings& findings = certain && !unknown_part ? certain_ : suspected_;
  // The format tells apart the causes that one rule finds in one call.
  findings.push_back(std::make_unique<Finding>(Finding{.rule = &rule,
                                                       .message = fmt::vformat(format, args),
                                                       .api = signature.name,
                                                       .subject = {format.data(), format.size()}}));
  return *findings.back();
}

void Call::EmitAll(Findings& findings) {
  for (const auto& finding : std::exchange(findings, {})) {
    if (!finding->stack) finding->stack = caller().stack;
    if (refusal) {
      finding->result = fmt::format("refused with {}; the driver never saw the call", ConstantName(refusal));
    } else if (status != CL_SUCCESS) {
      finding->result = "the driver returned " + ConstantName(status);
    } else if (!forwarded) {
      finding->result = "forwarded to the driver";
    }
    Emit(*finding);
    explained_ = true;
  }
}

void Call::ExplainFailure() {
  Flush();
  if (!explained_ && suspected_.empty()) {
    Report(kDriverError, "{} from {}({})", ConstantName(status), signature.name, DescribeArguments())
        .subject = std::to_string(status);
    Flush();
  }
  if (!explained_) EmitAll(suspected_);
}

void Call::CountUnjudged() const {
  CountGap(
      {fmt::format("{}, since a {} that clsan does not know may allow it", unjudged_->name, unknown_part),
       "see the vendor's documentation"},
      "possible fault");
}

void Call::GiveUp() {
  std::string what = "an unknown exception";
  try {
    throw;
  } catch (const std::exception& error) {
    what = error.what();
  }
  CountGap(
      {fmt::format("clsan failed in {}: {}", signature.name, what), "please report this as a bug in clsan"},
      "call");
  Stop();
}

const Object& Call::Require(const void* handle, Kind kind) const {
  const Object* object = FindAny(handle);
  if (!object || object->kind != kind) throw std::runtime_error("an object vanished during the call");
  return *object;
}

std::string Call::DescribeArguments() const {
  std::vector<std::string> arguments;
  for (const Param& param : signature.params) {
    if (param.name != "errcode_ret")
      arguments.push_back(fmt::format("{} = {}", param.name, ArgumentText(*this, param)));
  }
  return fmt::format("{}", fmt::join(arguments, ", "));
}

std::vector<Finding::Detail> History(const Object& object) {
  std::vector<Finding::Detail> history;
  if (object.created.api) {
    const std::string traits = object.Traits();
    history.push_back({"history",
                       fmt::format("{}{} created by {}", object, traits.empty() ? "" : " (" + traits + ")",
                                   object.created.api),
                       object.created.stack});
  }
  if (const Caller released = object.releaser(); object.released() && released.api) {
    history.push_back({"history", fmt::format("{} released by {}", object, released.api), released.stack});
  }
  return history;
}

}  // namespace clsan
