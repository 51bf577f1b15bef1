package requires

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
)

// The options that say what to ask a server, and what it must answer.
var (
	methodOption  = choice("method", func(r *Requirement) *string { return &r.HTTP.Method }, "", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
	bodyOption    = textOption("body", `"TEXT"`, func(r *Requirement) *string { return &r.HTTP.Body }, anyText)
	matchesOption = textOption("matches", `"EXPRESSION"`, func(r *Requirement) *string { return &r.HTTP.Matches }, checkRegexp)
	queryOption   = textOption("query", `"SQL"`, func(r *Requirement) *string { return &r.Server.Query }, anyText)
	roleOption    = toggle("role", func(r *Requirement) *bool { return &r.Server.Primary }, "primary", "any")
	headerOption  = option{name: "header", usage: `"NAME: VALUE"`, shape: freeText, repeatable: true, set: setHeader, format: formatHeaders}
	topicOption   = option{name: "topic", usage: "NAME[,NAME]", shape: commaList, repeatable: true, set: setTopics,
		format: func(r *Requirement) []string {
			return when(len(r.Server.Topics) > 0, strings.Join(r.Server.Topics, ","))
		}}

	masterOption = textOption("master", "NAME", func(r *Requirement) *string { return &r.Server.Master }, checkNotAShellVariable)

	httpOptions = options{statusOption, containsOption, insecureOption,
		methodOption, bodyOption, headerOption, matchesOption, userOption, passwordOption, passwordFileOption,
		caOption, certOption, keyFileOption, serverNameOption, attemptTimeoutOption, containerOption}
	sqlOptions   = serverOptions(userOption, passwordOption, passwordFileOption, queryOption, roleOption)
	redisOptions = serverOptions(userOption, passwordOption, passwordFileOption, roleOption, masterOption)
	mongoOptions = serverOptions(userOption, passwordOption, passwordFileOption, roleOption)
	amqpOptions  = serverOptions(userOption, passwordOption, passwordFileOption)
	kafkaOptions = serverOptions(userOption, passwordOption, passwordFileOption, saslOption, topicOption)
	grpcOptions  = serverOptions(headerOption)
)

func anyText(string) error { return nil }

func checkRegexp(expression string) error {
	if len(expression) > maxContains {
		return problem("the expression is longer than " + strconv.Itoa(maxContains) + " bytes")
	}
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return problem("this is not a regular expression in Go's syntax: " + fault.Code.String())
	}
	const maxSteps = 10000 // counted repeats multiply, and the gate has little memory
	if program, err := syntax.Compile(parsed.Simplify()); err != nil || len(program.Inst) > maxSteps {
		return problem("the expression is too large once its repeats are written out; use smaller counts")
	}
	if regexp.MustCompile(expression).MatchString("") && !strings.Contains(expression, "$") {
		return problem("the expression matches any body, even an empty one; make it more exact, or leave matches= out")
	}
	return nil
}

func setHeader(r *Requirement, value string) error {
	name, content, _ := strings.Cut(value, ":")
	content = strings.TrimFunc(content, isSpace)
	if !only(name, alphanumeric+"-_.") || content == "" {
		return problem(`write header="NAME: VALUE", in quotes`)
	}
	r.HTTP.Headers = appendNew(r.HTTP.Headers, name+": "+content)
	return checkNotAShellVariable(content)
}

func formatHeaders(r *Requirement) []string {
	quoted := slices.Clone(r.HTTP.Headers)
	for i := range quoted {
		quoted[i] = quote(quoted[i])
	}
	return quoted
}

func setTopics(r *Requirement, value string) error {
	for _, topic := range items(value) {
		if !only(withStandIns(topic), alphanumeric+"-_.") || topic == "-" {
			return problem(echo(topic) + ` is not a topic; a topic has only letters, digits, "-", "_" and "."`)
		}
		r.Server.Topics = appendNew(r.Server.Topics, topic)
	}
	return nil
}

func checkHTTP(r Requirement) error {
	if r.HTTP.Method == "HEAD" && r.HTTP.Contains+r.HTTP.Matches != "" {
		return problem("the answer to HEAD has no body to search; leave method= out")
	}
	return checkCredentials(r)
}
