package enum SQLValue {
    case null
    case integer(Int)
    case text(String)
    case blob([UInt8])
}

/// A value that can be an argument of a statement.
package protocol Bindable {
    var sqlValue: SQLValue { get }
}

extension Int: Bindable {
    package var sqlValue: SQLValue { .integer(self) }
}

extension Bool: Bindable {
    package var sqlValue: SQLValue { .integer(self ? 1 : 0) }
}

extension String: Bindable {
    package var sqlValue: SQLValue { .text(self) }
}

extension [UInt8]: Bindable {
    package var sqlValue: SQLValue { .blob(self) }
}

extension Optional: Bindable where Wrapped: Bindable {
    package var sqlValue: SQLValue { self?.sqlValue ?? .null }
}
