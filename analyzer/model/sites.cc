// Finds a function's sites, its callees, and the objects that it exposes or assigns. Whatever may touch
// memory becomes a site or a blind spot here, unless it cannot fault.
#include <llvm/ADT/Sequence.h>

#include "analyzer/model/operations.h"
#include "analyzer/model/passes.h"

namespace clsan {
namespace {

// The first variable that an expression mentions, other than a number.
std::string NameIn(const Expr* expr) {
  std::string name;
  AnyInside(expr, [&](const Stmt* stmt) {
    const VarDecl* variable = isa<Expr>(stmt) ? VariableOf(cast<Expr>(stmt)) : nullptr;
    if (variable && !variable->getType()->isArithmeticType()) name = variable->getNameAsString();
    return !name.empty();
  });
  return name;
}

// `b` in `a.b[i][j]`; null in `a[i]`.
const clang::MemberExpr* InnermostMember(const Expr* array) {
  while (const auto* row = dyn_cast<clang::ArraySubscriptExpr>(array))
    array = row->getBase()->IgnoreParenImpCasts();
  return dyn_cast<clang::MemberExpr>(array);
}

// Events and their like, whose size only the driver knows.
bool IsOpaque(QualType type) {
  const clang::Type* element = type->getBaseElementTypeUnsafe();
  return element->isOpenCLSpecificType() || element->isBlockPointerType();
}

uint64_t ElementCount(const ASTContext& context, QualType type) {
  if (const auto* vector = type->getAs<clang::VectorType>()) return vector->getNumElements();
  const clang::ConstantArrayType* array = context.getAsConstantArrayType(type);
  return array ? array->getZExtSize() : 0;
}

// Whether the memory behind it may belong to it, as that behind a struct's last member does.
bool MayBeFlexible(const ASTContext& context, const Expr* lvalue) {
  lvalue = lvalue->IgnoreParens();
  if (const auto* member = dyn_cast<clang::MemberExpr>(lvalue)) {
    const auto* field = cast<clang::FieldDecl>(member->getMemberDecl());
    const clang::RecordDecl* record = field->getParent();
    const bool is_last =
        record->isUnion() || llvm::none_of(record->fields(), [&](const clang::FieldDecl* other) {
          return other->getFieldIndex() > field->getFieldIndex();
        });
    return is_last && (member->isArrow() || MayBeFlexible(context, member->getBase()));
  }
  if (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(lvalue))
    return !DecayedArray(element->getBase()) && ConstantOf(context, element->getIdx()) == 0;
  return isa<clang::UnaryOperator>(lvalue);
}

bool IsNonzeroConstant(const ASTContext& context, const Expr* expr) {
  Expr::EvalResult result;
  if (!expr->EvaluateAsRValue(result, context) || result.HasSideEffects) return false;
  const auto is_nonzero = [](const clang::APValue& value) {
    return value.isInt() && !value.getInt().isZero();
  };
  if (!result.Val.isVector()) return is_nonzero(result.Val);
  return llvm::all_of(llvm::seq(result.Val.getVectorLength()),
                      [&](unsigned lane) { return is_nonzero(result.Val.getVectorElt(lane)); });
}

}  // namespace

// Parents are visited before their children, so they can say how those are used.
class SiteFinder {
 public:
  SiteFinder(Program& program, Function& function)
      : program_(program), function_(function), context_(function.unit->context()) {}

  void Visit(const Stmt* stmt) {
    MarkDiscarded(stmt);
    VisitOperands(stmt);
    if (const Expr* lvalue = AccessedLvalue(stmt)) VisitAccess(stmt, lvalue);
    if (const auto* subscript = dyn_cast<clang::ArraySubscriptExpr>(stmt)) VisitSubscript(*subscript);
    if (const auto* binary = dyn_cast<clang::BinaryOperator>(stmt)) VisitDivision(*binary);
    if (const auto* conversion = dyn_cast<clang::CastExpr>(stmt)) VisitCast(*conversion);
    if (const auto* call = dyn_cast<CallExpr>(stmt)) VisitCall(*call);
    if (const auto* expr = dyn_cast<Expr>(stmt)) VisitOperation(*expr);
    if (const auto* assembly = dyn_cast<clang::AsmStmt>(stmt)) VisitAssembly(*assembly);
    if (const auto* declarations = dyn_cast<clang::DeclStmt>(stmt)) VisitDeclarations(*declarations);
    if (isa<clang::BlockExpr>(stmt)) function_.obstacle = "it uses blocks or device-side enqueue";
    if (const auto* selection = dyn_cast<clang::GenericSelectionExpr>(stmt);
        selection && function_.unit->unit.dialect.nvptx &&
        selection->getAssociation(selection->getResultIndex()).getTypeSourceInfo())
      function_.obstacle = "NVIDIA's compiler may take another branch of its _Generic than the standard does";
    if (isa<clang::AtomicExpr>(stmt)) function_.blind_spot = "it uses Clang's own atomic built-ins";
    if (const Expr* addressed = AddressedLvalue(stmt); addressed && !kept_here_.contains(addressed)) {
      Expose(addressed);
      addressed_.insert(addressed);
      program_.exposures_.insert(stmt);
    }
  }

 private:
  void MarkDiscarded(const Stmt* stmt) {
    const auto* expr = dyn_cast<Expr>(stmt);
    if (const auto* block = dyn_cast<clang::StmtExpr>(stmt); block && !block->getSubStmt()->body_empty())
      yielded_.insert(block->getSubStmt()->getStmtExprResult());
    const auto* conversion = dyn_cast<clang::CastExpr>(stmt);
    const auto* comma = dyn_cast<clang::BinaryOperator>(stmt);
    if (comma && !comma->isCommaOp()) comma = nullptr;
    const bool passes_on = (comma || isa<clang::ParenExpr>(stmt)) && program_.IsDiscarded(expr);
    const bool discards =
        expr ? passes_on || (conversion && conversion->getCastKind() == clang::CK_ToVoid)
             : !isa<clang::DeclStmt, clang::ReturnStmt, clang::AsmStmt>(stmt) && !yielded_.contains(stmt);
    for (const Stmt* child : RunningChildren(stmt)) {
      const bool is_used = yielded_.contains(child) || (!expr && child == ControllingCondition(stmt));
      if ((discards && !is_used) || (comma && child == comma->getLHS())) program_.discarded_.insert(child);
    }
  }

  void Add(const Stmt* stmt, int which, const Stmt* shown, Site site, uint32_t selected_lane = 0) {
    if (!program_.site_numbers_.try_emplace({stmt, which}, program_.sites.size()).second) return;
    site.place = function_.unit->PlaceOf(shown);
    site.granule = llvm::MinAlign(llvm::MinAlign(site.alignment, kLocalPadding),
                                  site.used_begin | site.used_end | selected_lane);
    (site.kind == SiteKind::kBarrier ? function_.barriers : function_.sites).push_back(program_.sites.size());
    program_.sites.push_back(std::move(site));
  }

  void AddObject(const Lvalue& lvalue) {
    if (lvalue.unnamed) program_.AddObject(lvalue.unnamed, context_);
    if (lvalue.variable && !program_.AddObject(lvalue.variable))
      function_.blind_spot = "the size of " + lvalue.variable->getNameAsString() + " is not in its source";
  }

  void Expose(const Expr* expr) {
    const Lvalue lvalue = AnalyzeLvalue(context_, expr);
    if (lvalue.variable) program_.exposed_.insert(lvalue.variable->getCanonicalDecl());
    AddObject(lvalue);
  }

  // The net under all else: only these know what to do with an lvalue.
  void VisitOperands(const Stmt* stmt) {
    const auto* expr = dyn_cast<Expr>(stmt);
    if (!expr || AccessedLvalue(expr) || AddressedLvalue(expr) || expr != expr->IgnoreParens() ||
        isa<clang::MemberExpr, clang::ExtVectorElementExpr, clang::ArraySubscriptExpr,
            clang::MaterializeTemporaryExpr>(expr))
      return;
    for (const Stmt* child : RunningChildren(expr)) {
      const auto* operand = dyn_cast<Expr>(child);
      if (operand && operand->isGLValue() && !program_.IsDiscarded(operand) &&
          !operand->getType()->isFunctionType() && !operand->getType()->isVoidType() &&
          (isa<clang::UnaryOperator>(expr) || !AnalyzeLvalue(context_, operand).offset))
        function_.obstacle = std::string("it reaches memory through a construct that clsan does not know, ") +
                             expr->getStmtClassName();
    }
  }

  void VisitDeclarations(const clang::DeclStmt& declarations) {
    for (const clang::Decl* declaration : declarations.decls()) {
      const auto* variable = dyn_cast<VarDecl>(declaration);
      if (variable && SpaceOf(variable->getType()) == Space::kLocal) {
        function_.local_variables.push_back(variable);
      } else if (variable && !variable->hasLocalStorage()) {
        program_.NoteGlobal(*variable);
      }
    }
  }

  void VisitCast(const clang::CastExpr& conversion) {
    const QualType type = conversion.getType();
    const bool puns = conversion.getCastKind() == clang::CK_BitCast && type->isPointerType() &&
                      HoldsPointer(type->getPointeeType());
    // An address that is computed from one of the kernel's own pointers is no stranger.
    const auto is_address = [](const Stmt* stmt) {
      return isa<clang::CastExpr>(stmt) &&
             cast<clang::CastExpr>(stmt)->getCastKind() == clang::CK_PointerToIntegral;
    };
    function_.imports_pointers |= puns || (conversion.getCastKind() == clang::CK_IntegralToPointer &&
                                           !AnyInside(conversion.getSubExpr(), is_address));
    if (conversion.getCastKind() == clang::CK_FloatingToIntegral) VisitConversionFromReal(conversion);
  }

  // Out of range, a char or a short that comes from a real may keep all of an int's bits. No test of an
  // address that is made from it can be trusted, so the conversion itself is checked.
  void VisitConversionFromReal(const Expr& conversion) {
    const QualType element = ElementOf(conversion.getType());
    if (SizeOf(context_, element) >= sizeof(int32_t) || element->isBooleanType()) return;
    function_.may_overflow_narrow_types = true;
    if (TargetOf(&conversion) || conversion.isEvaluatable(context_)) return;
    if (!program_.parts_of_indices_) program_.parts_of_indices_ = PartsOfIndices(program_);
    if (program_.parts_of_indices_->contains(&conversion)) {
      Add(&conversion, Program::kConversion, &conversion,
          {.kind = SiteKind::kConversion, .through = DisplayName(context_, conversion.getType())});
    }
  }

  // `index` must be below `count`.
  void AddIndexSite(const Expr* index, uint64_t count, const Expr* shown, const Expr* indexed,
                    std::string builtin = "", SiteKind kind = SiteKind::kIndex) {
    if (static_cast<uint64_t>(ConstantOf(context_, index).value_or(-1)) < count) return;
    const auto* member = kind == SiteKind::kIndex ? nullptr : InnermostMember(indexed);
    Add(index->IgnoreParens(), Program::kIndex, shown,
        {.kind = kind,
         .through = member ? member->getMemberDecl()->getNameAsString() : NameIn(indexed),
         .builtin = std::move(builtin),
         .size = count});
  }

  // For an lvalue that is accessed. An address alone may be on its way to a wider access.
  void VisitInnerArrays(const Expr* lvalue) {
    lvalue = lvalue->IgnoreParens();
    if (const auto* member = dyn_cast<clang::MemberExpr>(lvalue); member && !member->isArrow())
      return VisitInnerArrays(member->getBase());
    const auto* element = dyn_cast<clang::ArraySubscriptExpr>(lvalue);
    const Expr* array = element ? DecayedArray(element->getBase()) : nullptr;
    if (!array) return;
    const uint64_t count = ElementCount(context_, array->getType());
    // An array of one element is the oldest way to write a flexible one.
    if (isa<clang::MemberExpr>(array) && count > 1 && !MayBeFlexible(context_, array))
      AddIndexSite(element->getIdx(), count, element, array, "", SiteKind::kMember);
    if (isa<clang::ArraySubscriptExpr>(array) && count > 0)
      AddIndexSite(element->getIdx(), count, element, array, "", SiteKind::kRow);
    VisitInnerArrays(array);
  }

  void VisitSubscript(const clang::ArraySubscriptExpr& subscript) {
    const Expr* base = subscript.getBase();
    const Expr* array = DecayedArray(base);
    if (array && !IsStringLiteral(array)) kept_here_.insert(array);
    const bool has_address_only = addressed_.contains(&subscript);
    if (base->getType()->isVectorType() || (array && IsOpaque(array->getType()) && !has_address_only))
      AddIndexSite(subscript.getIdx(), ElementCount(context_, (array ? array : base)->getType()), &subscript,
                   base);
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
    if (const auto* update = dyn_cast<clang::CompoundAssignOperator>(stmt);
        update && update->getComputationResultType()->isFloatingType() && expr->getType()->isIntegerType())
      VisitConversionFromReal(*update);
    // Local and private memory ends with the launch, so no pointer to it comes from outside.
    const bool stays_in_launch =
        lvalue.type->isPointerType() &&
        llvm::is_contained({Space::kLocal, Space::kPrivate}, SpaceOf(lvalue.type->getPointeeType()));
    function_.imports_pointers |= site.reads && HoldsPointer(lvalue.type) && !stays_in_launch &&
                                  (site.space != Space::kPrivate || lvalue.is_in_union);
    if (IsOpaque(lvalue.type)) {
      if (lvalue.pointer) function_.blind_spot = "it reaches an event or a queue through a pointer";
      return;
    }
    const bool shared = site.space == Space::kLocal || site.space == Space::kGlobal;
    if ((lvalue.offset && !shared) || site.size == 0) return;
    AddObject(lvalue);
    if (!lvalue.whole_is_pointer) VisitInnerArrays(lvalue.whole);
    site.through = lvalue.variable  ? lvalue.variable->getNameAsString()
                   : lvalue.pointer ? NameIn(lvalue.pointer)
                                    : "";
    site.used_end = site.size;
    if (const auto* vector = lvalue.type->getAs<clang::VectorType>()) {
      site.lane_size = SizeOf(context_, vector->getElementType());
      site.used_end = uint64_t{site.lane_size} * vector->getNumElements();
    }
    if (!lvalue.lanes.empty()) {
      site.used_begin = uint64_t{site.lane_size} * std::ranges::min(lvalue.lanes);
      // The upper half of a 3-vector names a fourth lane.
      site.used_end = std::clamp(uint64_t{site.lane_size} * (std::ranges::max(lvalue.lanes) + 1),
                                 site.used_begin, std::max(site.used_begin, site.used_end));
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
    if (IsNonzeroConstant(context_, divisor)) return;
    Add(&operation, Program::kDivisor, &operation, {.kind = SiteKind::kDivision});
  }

  void VisitOperation(const Expr& expr) {
    const auto operation = fused_.contains(&expr) ? std::nullopt : OperationOf(program_, context_, expr);
    if (operation) fused_.insert(FusedProduct(context_, expr));
    if (!operation || program_.SiteOf(&expr, Program::kConversion)) return;
    const QualType result = operation->kind == SiteKind::kOverflow ? operation->type : expr.getType();
    Site site{.kind = operation->kind, .builtin = operation->shape};
    if (result->hasIntegerRepresentation())
      site.through =
          Sibling(context_, result, ElementOf(result)->isSignedIntegerOrEnumerationType() ? 'i' : 'u');
    const auto note = [&](QualType type) {
      const QualType element = ElementOf(type);
      site.operands.push_back({static_cast<uint8_t>(context_.getTypeSize(element)),
                               element->isSignedIntegerOrEnumerationType(), element->isFloatingType()});
      if (type->isVectorType()) site.lane_size = SizeOf(context_, element);
    };
    if (TargetOf(&expr)) note(operation->type);
    for (const Expr* operand : operation->operands) note(operand->getType());
    Add(&expr, Program::kOperation, &expr, std::move(site));
  }

  void AddPointerSite(const CallExpr& call, unsigned argument, const Builtin& builtin, bool reads,
                      bool writes) {
    const Expr* pointer = AsWritten(call.getArg(argument));
    if (!pointer->getType()->isPointerType()) pointer = call.getArg(argument);
    const QualType element = call.getArg(argument)->getType()->getPointeeType();
    const auto element_size = static_cast<uint32_t>(SizeOf(context_, element));
    const uint64_t size = builtin.role == Builtin::kAsyncCopy ? 0 : uint64_t{element_size} * builtin.lanes;
    Add(&call, static_cast<int>(argument), &call,
        {.through = NameIn(pointer),
         .builtin = builtin.name,
         .space = SpaceOf(pointer->getType()->getPointeeType()),
         .reads = reads,
         .writes = writes,
         .atomic = builtin.role == Builtin::kAtomic && argument == 0,
         .size = size,
         .alignment = element_size * builtin.alignment,
         .lane_size = builtin.role == Builtin::kVectorAccess ? element_size : 0,
         .used_end = size});
  }

  void VisitImageAccess(const CallExpr& call, const Builtin& builtin) {
    const ImageCall image = AnalyzeImageCall(call);
    uint8_t unfit = kSamplerRepeatsPixels;
    if (builtin.detail != kPixelFloat) unfit |= kSamplerLinear;
    if (image.coordinate->getType()->hasIntegerRepresentation()) unfit |= kSamplerLinear | kSamplerNormalized;
    if (image.has_levels)
      function_.blind_spot = "it accesses an image's mip levels or samples, whose sizes are not known";
    Add(&call, 0, &call,
        {.kind = SiteKind::kImage,
         .through = NameIn(call.getArg(0)),
         .builtin = builtin.name,
         .reads = builtin.Has(Builtin::kReads),
         .writes = builtin.Has(Builtin::kWrites),
         .pixel_class = builtin.detail,
         .unfit_samplers = image.sampler ? unfit : uint8_t{0}});
  }

  // Knows the list as `&event`, `events`, `&events[i]` or `events + i`.
  void VisitWait(const CallExpr& call, const Builtin& builtin) {
    const Expr* count = call.getArg(0);
    const Expr* list = call.getArg(1)->IgnoreParenImpCasts();
    const Expr* start = nullptr;
    if (const auto* sum = dyn_cast<clang::BinaryOperator>(list); sum && sum->getOpcode() == clang::BO_Add) {
      list = sum->getLHS()->IgnoreParenImpCasts();
      start = sum->getRHS();
    } else if (const Expr* addressed = AddressedLvalue(list)) {
      list = addressed;
      if (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(list)) {
        list = element->getBase()->IgnoreParenImpCasts();
        start = element->getIdx();
      }
    }
    const bool is_whole = !list->getType()->isPointerType() && !AnalyzeLvalue(context_, list).pointer;
    const uint64_t room = std::max<uint64_t>(ElementCount(context_, list->getType()), 1);
    const auto first = static_cast<uint64_t>(start ? ConstantOf(context_, start).value_or(-1) : 0);
    const auto waited = static_cast<uint64_t>(ConstantOf(context_, count).value_or(-1));
    if (is_whole && first <= room) {
      AddIndexSite(count, room - first + 1, &call, list, builtin.name);
    } else if (is_whole && waited <= room) {
      AddIndexSite(start, room - waited + 1, &call, list);
    } else {
      function_.blind_spot = "it passes " + builtin.name + " a list whose length is not known";
    }
  }

  // printf keeps no pointer, and some compilers need to see its literals.
  void KeepPrinted(const Expr* argument) {
    argument = argument->IgnoreParenCasts();
    if (IsStringLiteral(argument)) kept_here_.insert(argument);
    if (const auto* choice = dyn_cast<clang::ConditionalOperator>(argument)) {
      KeepPrinted(choice->getTrueExpr());
      KeepPrinted(choice->getFalseExpr());
    }
  }

  void VisitCall(const CallExpr& call) {
    if (const Function* callee = program_.Callee(&call)) {
      function_.callees.insert(callee);
      return;
    }
    const Builtin& builtin = *program_.BuiltinOf(&call);
    function_.synchronizes |= builtin.synchronizes();
    function_.builtin_traits |= builtin.traits;
    function_.casts_spaces |= builtin.role == Builtin::kSpaceCast;
    if (builtin.holds_whole_group())
      Add(&call, Program::kBarrier, &call, {.kind = SiteKind::kBarrier, .builtin = builtin.name});
    if (builtin.meaning == Builtin::kConvert && !builtin.saturates &&
        call.getType()->hasIntegerRepresentation() && call.getArg(0)->getType()->hasFloatingRepresentation())
      VisitConversionFromReal(call);
    const bool writes = builtin.Has(Builtin::kWrites);
    // An exchange whose result goes unused is a store.
    const bool reads =
        builtin.Has(Builtin::kReads) && !(builtin.Has(Builtin::kExchanges) && program_.IsDiscarded(&call));
    switch (builtin.role) {
      case Builtin::kVectorAccess:
      case Builtin::kResultPointer:
        return AddPointerSite(call, call.getNumArgs() - 1, builtin, reads, writes);
      case Builtin::kAtomic:
        if (const Expr* target = AddressedLvalue(AsWritten(call.getArg(0))->IgnoreParens()))
          VisitInnerArrays(target);
        AddPointerSite(call, 0, builtin, reads, writes);
        if (builtin.Has(Builtin::kComparesInPlace)) AddPointerSite(call, 1, builtin, true, true);
        return;
      case Builtin::kAsyncCopy:
        Add(&call, Program::kCopy, &call,
            {.kind = LosesItsEvent(program_, function_, call) ? SiteKind::kLostCopy : SiteKind::kCopy,
             .builtin = builtin.name});
        AddPointerSite(call, 0, builtin, false, true);
        return AddPointerSite(call, 1, builtin, true, false);
      case Builtin::kWaitForCopies:
        return VisitWait(call, builtin);
      case Builtin::kImageAccess:
        return VisitImageAccess(call, builtin);
      case Builtin::kPrintf:
        for (const Expr* argument : call.arguments()) KeepPrinted(argument);
        return;
      case Builtin::kUnknown:
        function_.blind_spot = "it passes memory to " + builtin.name + ", whose accesses are not known";
        return;
      default:
        return;
    }
  }

  void VisitAssembly(const clang::AsmStmt& assembly) {
    for (const Expr* output : assembly.outputs()) Expose(output);
    const auto is_memory = [&](const Expr* operand) {
      return operand->isLValue() ? !AnalyzeLvalue(context_, operand).offset
                                 : operand->IgnoreParenCasts()->getType()->isPointerType();
    };
    if (llvm::any_of(assembly.inputs(), is_memory) || llvm::any_of(assembly.outputs(), is_memory))
      function_.blind_spot = "its inline assembly accesses memory";
  }

  Program& program_;
  Function& function_;
  const ASTContext& context_;
  llvm::DenseSet<const Expr*> kept_here_;  // Arrays that decay to no pointer that could be kept.
  llvm::DenseSet<const Stmt*> yielded_;    // The values of statement expressions.
  llvm::DenseSet<const Expr*> addressed_, fused_;
};

void FindSites(Program& program, Function& function) {
  SiteFinder finder(program, function);
  ForEachInside(function.declaration->getBody(), [&](const Stmt* stmt) { finder.Visit(stmt); });
  function.imports_pointers |=
      function.is_kernel() && llvm::any_of(function.declaration->parameters(), [](const VarDecl* parameter) {
        return !parameter->getType()->isPointerType() && HoldsPointer(parameter->getType());
      });
}

}  // namespace clsan
