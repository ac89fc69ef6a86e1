// Finds a function's sites, its callees, and the variables that it exposes or assigns.
#include "analyzer/model/program.h"

namespace clsan {

const Expr* AccessedLvalue(const Stmt* stmt) {
  const auto* load = dyn_cast<clang::ImplicitCastExpr>(stmt);
  return load && load->getCastKind() == clang::CK_LValueToRValue ? load->getSubExpr() : TargetOf(stmt);
}

class SiteFinder {
 public:
  SiteFinder(Program& program, Function& function)
      : program_(program), function_(function), context_(function.unit->context()) {}

  void Visit(const Stmt* stmt) {
    if (const Expr* lvalue = AccessedLvalue(stmt)) VisitAccess(stmt, lvalue);
    if (const auto* binary = dyn_cast<clang::BinaryOperator>(stmt)) VisitDivision(*binary);
    if (const auto* call = dyn_cast<CallExpr>(stmt)) VisitCall(*call);
    if (const auto* assembly = dyn_cast<clang::AsmStmt>(stmt)) VisitAssembly(*assembly);
    if (const auto* declarations = dyn_cast<clang::DeclStmt>(stmt)) {
      for (const clang::Decl* declaration : declarations->decls()) {
        const auto* variable = dyn_cast<VarDecl>(declaration);
        if (variable && SpaceOf(variable->getType()) == Space::kLocal) {
          function_.local_variables.push_back(variable);
        } else if (variable && !variable->hasLocalStorage()) {
          program_.NoteGlobal(*variable);
        }
      }
    }
    if (isa<clang::BlockExpr>(stmt)) function_.obstacle = "it uses blocks or device-side enqueue";
    if (isa<clang::AtomicExpr>(stmt)) function_.blind_spot = "it uses Clang's own atomic built-ins";
    VisitAddress(stmt);
  }

 private:
  void Add(const Stmt* stmt, int which, const Stmt* shown, Site site, uint32_t selected_lane = 0) {
    if (!program_.site_numbers_.try_emplace({stmt, which}, program_.sites.size()).second) return;
    site.place = function_.unit->PlaceOf(shown);
    site.granule = llvm::MinAlign(llvm::MinAlign(site.alignment, kLocalPadding),
                                  site.used_begin | site.used_end | selected_lane);
    (site.kind == SiteKind::kBarrier ? function_.barriers : function_.sites).push_back(program_.sites.size());
    program_.sites.push_back(std::move(site));
  }

  void AddObject(const VarDecl* variable) {
    const VarDecl* defined = variable->getDefinition() ? variable->getDefinition() : variable;
    program_.AddObject(variable->getCanonicalDecl(), context_, variable->getNameAsString(),
                       defined->getType());
  }

  void Expose(const Expr* lvalue) {
    if (const auto* literal = dyn_cast<clang::StringLiteral>(lvalue))
      program_.AddObject(literal, context_, "a string literal", literal->getType());
    const Lvalue exposed = AnalyzeLvalue(context_, lvalue);
    const VarDecl* variable = exposed.variable;
    if (!variable && !exposed.pointer && !printed_.contains(lvalue))
      program_.unlisted_spaces.insert(SpaceOf(lvalue->getType()));
    if (!variable) return;
    program_.exposed_.insert(variable->getCanonicalDecl());
    AddObject(variable);
  }

  // Parents are visited first, so a subscript can claim its array before the decay is seen.
  void VisitAddress(const Stmt* stmt) {
    if (const auto* subscript = dyn_cast<clang::ArraySubscriptExpr>(stmt)) {
      const Expr* array = DecayedArray(subscript->getBase());
      if (array && !isa<clang::StringLiteral>(array)) subscripted_.insert(array);
    } else if (const auto* unary = dyn_cast<clang::UnaryOperator>(stmt);
               unary && unary->getOpcode() == clang::UO_AddrOf) {
      Expose(unary->getSubExpr());
    } else if (const auto* conversion = dyn_cast<clang::ImplicitCastExpr>(stmt)) {
      if (const Expr* array = DecayedArray(conversion); array && !subscripted_.contains(array)) Expose(array);
    }
  }

  // The first variable that a pointer expression mentions.
  static std::string NameIn(const Expr* pointer) {
    std::string name;
    AnyInside(pointer, [&](const Stmt* stmt) {
      const auto* reference = dyn_cast<clang::DeclRefExpr>(stmt);
      const auto* variable = reference ? dyn_cast<VarDecl>(reference->getDecl()) : nullptr;
      if (variable && !variable->getType()->isArithmeticType()) name = variable->getNameAsString();
      return !name.empty();
    });
    return name;
  }

  void VisitAccess(const Stmt* stmt, const Expr* expr) {
    const Lvalue lvalue = AnalyzeLvalue(context_, expr);
    const auto* assignment = dyn_cast<clang::BinaryOperator>(stmt);
    Site site{.space = SpaceOf(lvalue.type),
              .reads = !assignment || assignment->isCompoundAssignmentOp(),
              .writes = TargetOf(stmt) != nullptr,
              .size = SizeOf(context_, lvalue.type),
              .alignment = lvalue.alignment};
    if (site.writes && lvalue.variable) program_.assigned_.insert(lvalue.variable->getCanonicalDecl());
    const bool shared = site.space == Space::kLocal || site.space == Space::kGlobal;
    const bool opaque = lvalue.type->isOpenCLSpecificType() || lvalue.type->isBlockPointerType();
    if ((lvalue.offset && !shared) || (!lvalue.variable && !lvalue.pointer) || site.size == 0 || opaque)
      return;
    if (lvalue.variable) AddObject(lvalue.variable);
    site.through = lvalue.variable ? lvalue.variable->getNameAsString() : NameIn(lvalue.pointer);
    site.used_end = site.size;
    if (const auto* vector = lvalue.type->getAs<clang::VectorType>()) {
      site.lane_size = SizeOf(context_, vector->getElementType());
      site.used_end = uint64_t{site.lane_size} * vector->getNumElements();
    }
    if (!lvalue.lanes.empty()) {
      site.used_begin = uint64_t{site.lane_size} * std::ranges::min(lvalue.lanes);
      site.used_end = uint64_t{site.lane_size} * (std::ranges::max(lvalue.lanes) + 1);
    }
    Add(stmt, Program::kAccess, expr->IgnoreParens(), site, lvalue.selects ? site.lane_size : 0);
  }

  void VisitDivision(const clang::BinaryOperator& operation) {
    if (!llvm::is_contained({clang::BO_Div, clang::BO_Rem, clang::BO_DivAssign, clang::BO_RemAssign},
                            operation.getOpcode()))
      return;
    const Expr* divisor = operation.getRHS();
    if (!divisor->getType()->hasIntegerRepresentation() ||
        !operation.getLHS()->getType()->hasIntegerRepresentation())
      return;
    if (ConstantOf(context_, divisor->IgnoreParenImpCasts()).value_or(0) != 0) return;
    Add(&operation, Program::kDivisor, &operation, {.kind = SiteKind::kDivision});
  }

  void AddPointerSite(const CallExpr& call, unsigned argument, const Builtin& builtin, bool reads,
                      bool writes) {
    const Expr* pointer = AsWritten(call.getArg(argument));
    if (!pointer->getType()->isPointerType()) return;
    const QualType element = call.getArg(argument)->getType()->getPointeeType();
    const auto element_size = static_cast<uint32_t>(SizeOf(context_, element));
    const bool is_vector = builtin.kind == Builtin::kVectorLoad || builtin.kind == Builtin::kVectorStore;
    const uint64_t size = builtin.kind == Builtin::kAsyncCopy ? 0 : uint64_t{element_size} * builtin.lanes;
    Add(&call, static_cast<int>(argument), &call,
        {.through = NameIn(pointer),
         .builtin = builtin.name,
         .space = SpaceOf(pointer->getType()->getPointeeType()),
         .reads = reads,
         .writes = writes,
         .atomic = builtin.kind == Builtin::kAtomic && argument == 0,
         .size = size,
         .alignment = element_size * builtin.alignment,
         .lane_size = is_vector ? element_size : 0,
         .used_end = size});
  }

  void VisitCall(const CallExpr& call) {
    if (const Function* callee = program_.Callee(&call)) {
      function_.callees.insert(callee);
      return;
    }
    const Builtin builtin = ClassifyBuiltin(call);
    const llvm::StringRef name = builtin.name;
    switch (builtin.kind) {
      case Builtin::kVectorLoad:
        return AddPointerSite(call, 1, builtin, true, false);
      case Builtin::kVectorStore:
      case Builtin::kResultPointer:
        return AddPointerSite(call, call.getNumArgs() - 1, builtin, false, true);
      case Builtin::kAtomic:
        AddPointerSite(call, 0, builtin,
                       !name.contains("store") && !name.contains("init") && !name.contains("clear"),
                       !name.contains("load"));
        if (name.contains("compare_exchange")) AddPointerSite(call, 1, builtin, true, true);
        return;
      case Builtin::kAsyncCopy:
        function_.synchronizes = true;
        AddPointerSite(call, 0, builtin, false, true);
        return AddPointerSite(call, 1, builtin, true, false);
      case Builtin::kImageAccess: {
        const bool writes = name.starts_with("write");
        const uint8_t pixels = name.ends_with("ui")  ? kPixelUnsigned
                               : name.ends_with("i") ? kPixelSigned
                                                     : kPixelFloat;
        return Add(&call, 0, &call,
                   {.kind = SiteKind::kImage,
                    .through = NameIn(call.getArg(0)),
                    .builtin = builtin.name,
                    .reads = !writes,
                    .writes = writes,
                    .pixel_class = pixels});
      }
      case Builtin::kBarrier:
      case Builtin::kCollective:
        function_.synchronizes = true;
        if (builtin.holds_whole_group())
          Add(&call, Program::kBarrier, &call, {.kind = SiteKind::kBarrier, .builtin = builtin.name});
        break;
      case Builtin::kUnknown:
        function_.blind_spot = "it passes a pointer to " + builtin.name + ", whose accesses are not known";
        break;
      case Builtin::kFence:
      case Builtin::kPlain:
        for (const Expr* argument : call.arguments()) printed_.insert(argument->IgnoreParenImpCasts());
        break;
    }
  }

  void VisitAssembly(const clang::AsmStmt& assembly) {
    for (const Expr* output : assembly.outputs()) Expose(output);
    const auto is_pointer = [](const Expr* operand) {
      return operand->IgnoreParenCasts()->getType()->isPointerType();
    };
    const auto is_memory = [&](const Expr* output) { return !AnalyzeLvalue(context_, output).offset; };
    if (llvm::any_of(assembly.inputs(), is_pointer) || llvm::any_of(assembly.outputs(), is_memory)) {
      function_.blind_spot = "its inline assembly accesses memory";
    }
  }

  Program& program_;
  Function& function_;
  const ASTContext& context_;
  llvm::DenseSet<const Expr*> subscripted_;
  llvm::DenseSet<const Expr*> printed_;  // No pointer to these can be kept.
};

void FindSites(Program& program, Function& function) {
  SiteFinder finder(program, function);
  ForEachInside(function.declaration->getBody(), [&](const Stmt* stmt) { finder.Visit(stmt); });
}

}  // namespace clsan
