"""Builds sums, products and powers of trees, tidied as by hand: 0·u is 0, and 2·(3u) is 6u."""

import ast

from gdviz.engine.rounding import significant

ZERO, ONE = ast.Constant(0.0), ast.Constant(1.0)


def number(value: float) -> ast.expr:
    return _with_coefficient(value, ONE)


def plus(u: ast.expr, v: ast.expr) -> ast.expr:
    (a, u_rest), (b, v_rest) = _coefficient_of(u), _coefficient_of(v)
    if not (a and b):
        return u if a else v
    if _is_same(u_rest, v_rest):
        return _with_coefficient(a + b, u_rest)
    if b < 0:
        return ast.BinOp(u, ast.Sub(), _with_coefficient(-b, v_rest))
    if isinstance(v, ast.BinOp) and isinstance(v.op, ast.Add | ast.Sub):  # it needs no brackets
        return ast.BinOp(plus(u, v.left), v.op, v.right)
    return ast.BinOp(u, ast.Add(), v)


def minus(u: ast.expr, v: ast.expr) -> ast.expr:
    return plus(u, times(number(-1), v))


def times(u: ast.expr, v: ast.expr) -> ast.expr:
    (a, u_rest), (b, v_rest) = _coefficient_of(u), _coefficient_of(v)
    return _with_coefficient(a * b, _product(u_rest, v_rest)) if a and b else ZERO


def over(u: ast.expr, v: ast.expr) -> ast.expr:
    coefficient, rest = _coefficient_of(u)
    return _with_coefficient(coefficient, ast.BinOp(rest, ast.Div(), v))


def power(u: ast.expr, v: ast.expr) -> ast.expr:
    exponent, rest = _coefficient_of(v)
    if rest is ONE and exponent in (0, 1):
        return u if exponent else ONE
    return ast.BinOp(u, ast.Pow(), v)


def _is_same(u: ast.expr, v: ast.expr) -> bool:
    return u is v or (isinstance(u, ast.Name) and isinstance(v, ast.Name) and u.id == v.id)


def _product(u: ast.expr, v: ast.expr) -> ast.expr:
    """The product of two trees that have no coefficients, written from left to right."""
    if u is ONE or v is ONE:
        return v if u is ONE else u
    if isinstance(v, ast.BinOp) and isinstance(v.op, ast.Mult | ast.Div):
        return ast.BinOp(_product(u, v.left), v.op, v.right)
    return ast.BinOp(u, ast.Mult(), v)


def _coefficient_of(node: ast.expr) -> tuple[float, ast.expr]:
    """The number at the front of a tree, and the rest of it: −3 and x·y for −3x·y."""
    match node:
        case ast.Constant(value=float(value)):
            return value, ONE
        case ast.UnaryOp(operand=operand):
            coefficient, rest = _coefficient_of(operand)
            return -coefficient, rest
        case ast.BinOp(left=left, op=ast.Mult() | ast.Div() as op, right=right):
            coefficient, rest = _coefficient_of(left)
            if rest is ONE and isinstance(op, ast.Mult):
                inner, rest = _coefficient_of(right)
                return coefficient * inner, rest
            return coefficient, node if rest is left else ast.BinOp(rest, op, right)
    return 1.0, node


def _with_coefficient(coefficient: float, rest: ast.expr) -> ast.expr:
    if coefficient in (0, 1):
        return rest if coefficient else ZERO
    match rest:  # 6u/2 is 3u, but 2u/3 reads better than 0.666667u
        case ast.BinOp(left=top, op=ast.Div(), right=ast.Constant(value=float(bottom))) if bottom:
            if significant(coefficient / bottom, 6) == coefficient / bottom:
                return _with_coefficient(coefficient / bottom, top)
    if isinstance(rest, ast.BinOp) and isinstance(rest.op, ast.Mult | ast.Div):
        left = _with_coefficient(coefficient, rest.left)
        is_factor_of_one = left is ONE and isinstance(rest.op, ast.Mult)
        return rest.right if is_factor_of_one else ast.BinOp(left, rest.op, rest.right)
    if coefficient < 0:
        return ast.UnaryOp(ast.USub(), _with_coefficient(-coefficient, rest))
    constant = ast.Constant(float(coefficient))
    return constant if rest is ONE else ast.BinOp(constant, ast.Mult(), rest)
