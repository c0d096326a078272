import Commands
import Glibc
import Support

Process.prepareForWork()
exit(await runThreadmill(arguments: Array(CommandLine.arguments.dropFirst())).rawValue)
