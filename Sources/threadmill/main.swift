import Commands
import Glibc

exit(await runThreadmill(arguments: Array(CommandLine.arguments.dropFirst())).rawValue)
