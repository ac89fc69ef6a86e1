#include "analyzer/summary/summarizer.h"

namespace clsan {
namespace {

// Whether a jump from outside could land in the middle of `loop`.
bool CanBeEnteredSideways(const Stmt* loop, const Stmt* function_body) {
  llvm::DenseSet<const void*> targets;
  llvm::DenseSet<const Stmt*> own_jumps;
  ForEachInside(loop, [&](const Stmt* stmt) {
    if (const auto* choice = dyn_cast<clang::SwitchStmt>(stmt)) {
      for (const auto* label = choice->getSwitchCaseList(); label; label = label->getNextSwitchCase())
        own_jumps.insert(label);
    }
    if (isa<clang::GotoStmt>(stmt)) own_jumps.insert(stmt);
    if (const auto* label = dyn_cast<clang::LabelStmt>(stmt)) targets.insert(label->getDecl());
  });
  const auto is_foreign_case = [&](const Stmt* stmt) {
    return isa<clang::SwitchCase>(stmt) && !own_jumps.contains(stmt);
  };
  const auto is_foreign_goto = [&](const Stmt* stmt) {
    const auto* jump = dyn_cast<clang::GotoStmt>(stmt);
    return jump && targets.contains(jump->getLabel()) && !own_jumps.contains(jump);
  };
  return AnyInside(loop, is_foreign_case) || (!targets.empty() && AnyInside(function_body, is_foreign_goto));
}

}  // namespace

Summarizer::Label Summarizer::LabelOf(const void* target) {
  const auto [entry, is_new] = frames_.back().labels.try_emplace(target);
  if (is_new) entry->second = NewLabel();
  return entry->second;
}

void Summarizer::Declare(const VarDecl& variable, const Lanes& value) {
  if (!program_.IsRegister(&variable) || LaneTypes(variable.getType()).empty()) return;
  const uint32_t number = NewVariable(variable.getType());
  frames_.back().variables[&variable] = number;
  Set(number, Converted(value, variable.getType()));
}

void Summarizer::Loop(const Stmt* loop) {
  Frame& frame = frames_.back();
  if (CanBeEnteredSideways(loop, frame.function->declaration->getBody())) throw Unsupported();
  const auto* counted = dyn_cast<clang::ForStmt>(loop);
  const Expr* condition = LoopCondition(loop);
  // Compilers disagree on which loop a jump in its header leaves.
  if (LeavesByJump(condition) || (counted && LeavesByJump(counted->getInc()))) throw Unsupported();
  if (counted) Statement(counted->getInit());
  const Label end = NewLabel();
  const Label next = NewLabel();
  // Until the slice, a loop's value is the first variable that is declared inside it.
  Emit({.op = Op::kLoop, .value = summary_.variable_count});
  if (condition && !isa<clang::DoStmt>(loop)) JumpIf(condition, false, end);
  Jump(end, Op::kJumpIfCut);
  frame.breaks.push_back(end);
  frame.continues.push_back(next);
  Statement(LoopBody(loop));
  frame.breaks.pop_back();
  frame.continues.pop_back();
  Place(next);
  if (counted) Statement(counted->getInc());
  if (isa<clang::DoStmt>(loop)) JumpIf(condition, false, end);
  Emit({Op::kLoopEnd});
  Place(end);
}

void Summarizer::Switch(const clang::SwitchStmt& choice) {
  const Lanes value = Value(choice.getCond());
  const Label end = NewLabel();
  Label otherwise = end;
  for (const clang::SwitchCase* label = choice.getSwitchCaseList(); label;
       label = label->getNextSwitchCase()) {
    const auto* valued = dyn_cast<clang::CaseStmt>(label);
    const auto constant = valued && !valued->getRHS() && value.size() == 1
                              ? ConstantOf(context(), valued->getLHS())
                              : std::nullopt;
    if (constant) {
      Jump(LabelOf(label), Op::kJumpIfEqual, value[0], Constant(*constant, TypeOf(value[0])));
    } else if (valued) {
      Jump(LabelOf(label), Op::kJumpMaybe);
    } else {
      otherwise = LabelOf(label);
    }
  }
  Jump(otherwise);
  frames_.back().breaks.push_back(end);
  Statement(choice.getBody());
  frames_.back().breaks.pop_back();
  Place(end);
}

void Summarizer::Statement(const Stmt* stmt) {
  if (!stmt) return;
  Frame& frame = frames_.back();
  if (const auto* expr = dyn_cast<Expr>(stmt)) {
    Value(expr);
  } else if (const auto* declarations = dyn_cast<clang::DeclStmt>(stmt)) {
    for (const clang::Decl* declaration : declarations->decls()) {
      const auto* variable = dyn_cast<VarDecl>(declaration);
      if (variable && variable->hasLocalStorage())
        Declare(*variable, variable->hasInit() ? Value(InitializerOf(*variable)) : Lanes());
    }
  } else if (const auto* branch = dyn_cast<clang::IfStmt>(stmt)) {
    const Label otherwise = NewLabel();
    const Label end = NewLabel();
    JumpIf(branch->getCond(), false, otherwise);
    Statement(branch->getThen());
    if (branch->getElse()) Jump(end);
    Place(otherwise);
    Statement(branch->getElse());
    Place(end);
  } else if (LoopBody(stmt)) {
    Loop(stmt);
  } else if (const auto* choice = dyn_cast<clang::SwitchStmt>(stmt)) {
    Switch(*choice);
  } else if (const auto* exit = dyn_cast<clang::ReturnStmt>(stmt)) {
    const Lanes value = exit->getRetValue() ? Value(exit->getRetValue()) : Lanes();
    Set(frame.result, Converted(value, frame.function->declaration->getReturnType()));
    Jump(frame.exit);
  } else if (isa<clang::BreakStmt, clang::ContinueStmt>(stmt)) {
    const std::vector<Label>& targets = isa<clang::BreakStmt>(stmt) ? frame.breaks : frame.continues;
    if (targets.empty()) throw Unsupported();
    Jump(targets.back());
  } else if (const auto* jump = dyn_cast<clang::GotoStmt>(stmt)) {
    if (frame.placed.contains(jump->getLabel())) throw Unsupported();
    Jump(LabelOf(jump->getLabel()));
  } else if (isa<clang::IndirectGotoStmt>(stmt)) {
    throw Unsupported();
  } else {
    if (isa<clang::SwitchCase>(stmt)) Place(LabelOf(stmt));
    if (const auto* label = dyn_cast<clang::LabelStmt>(stmt)) {
      Place(LabelOf(label->getDecl()));
      frame.placed.insert(label->getDecl());
    }
    for (const Stmt* child : RunningChildren(stmt)) Statement(child);
  }
}

Summarizer::Lanes Summarizer::Inline(const Function& callee, const std::vector<Lanes>& arguments) {
  const FunctionDecl& declaration = *callee.declaration;
  const bool recurs = llvm::any_of(frames_, [&](const Frame& frame) { return frame.function == &callee; });
  if (recurs || arguments.size() != declaration.getNumParams()) throw Unsupported();
  Frame& frame = frames_.emplace_back(&callee, NewLabel());
  frame.result = NewVariable(declaration.getReturnType());
  Set(frame.result, Unknown(declaration.getReturnType()));
  for (unsigned i = 0; i < arguments.size(); ++i) Declare(*declaration.getParamDecl(i), arguments[i]);
  Statement(declaration.getBody());
  Place(frame.exit);
  const Lanes result = Get(frame.result, declaration.getReturnType());
  frames_.pop_back();
  return result;
}

}  // namespace clsan
